import pytest

from handoff.home.config import Config


@pytest.mark.parametrize("name", ["offline", "dry_run", "host", "now", "settings", "env", "home", "store"])
def test_a_config_cannot_be_assigned_to(home, name):
    config = Config(home.env)
    with pytest.raises(AttributeError):
        setattr(config, name, None)


def test_a_derived_config_keeps_the_clock_and_leaves_the_first_as_it_was(home):
    del home.env["HANDOFF_NOW"]
    config = Config(home.env)
    offline = config.with_offline(True)
    assert (config.offline, offline.offline, offline.now) == (False, True, config.now)


def test_a_later_config_has_the_settings_of_now_and_stays_offline(home):
    config = Config(home.env, offline=True)
    home.configure("account: work\n")
    later = config.later()
    assert (config.settings, later.settings, later.offline) == ({}, {"account": "work"}, True)


def test_a_derived_config_follows_when_the_host_gives_its_name_up(home):
    config = Config(home.env)
    old, offline = config.host, config.with_offline(True)
    config.host_name.give_up(config)
    assert offline.host == Config(home.env).host != old
