from panes import needs_tmux, tmux
from stand_ins import calls, install, stop_claude, until

from handoff.home.places import Places
from handoff.operations.continuing.panes import open_pane


@needs_tmux
def test_a_pane_has_the_askers_environment_and_stays_open_after_a_failure(home):
    shop = home.repository("shop")
    stop_claude(home, shop), install(home, "codex")
    with tmux(home, shop) as server:
        first = server.shell()
        env = home.env | {"TMUX": f"{home.path}/tmp/s,0,0", "TMUX_PANE": first, "ONLY_HERE": "yes"}
        places = Places(env | {"HANDOFF_HOME": str(home.path / "moved")})
        open_pane(places, env, str(shop), [["show", "nothing-like-it"], ["continue", "--with", "codex"]])
        [call] = until(lambda: calls(home))
        [second] = set(server.panes()) - {first}
        assert (call["env"]["ONLY_HERE"], call["env"]["TMUX_PANE"], call["cwd"]) == ("yes", second, str(shop))
        assert call["env"]["HANDOFF_HOME"] == places.home
        server.shows(second, "nothing-like-it")
    assert list(home.path.glob("moved/state/pane-*")) == []
