"""Runs the command line in this process."""

from click.testing import CliRunner

from doa_sbl.cli.main import main


def run(command, status=0):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result
