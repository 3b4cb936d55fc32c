"""Short forms of the rows that the command line gives, for comparing with expected values."""


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def by_name(cli, *args):
    """The rows of the verb `stacks`."""
    return {row["name"]: row for row in cli.rows("stacks", *args)}
