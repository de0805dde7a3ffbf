"""`python -m doa_sbl`."""

from doa_sbl.cli.main import main

if __name__ == "__main__":
    main(prog_name="doa-sbl")
