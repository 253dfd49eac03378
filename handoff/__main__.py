"""The `handoff` command."""


def main() -> None:
    from handoff import cli

    cli.main()


if __name__ == "__main__":
    main()
