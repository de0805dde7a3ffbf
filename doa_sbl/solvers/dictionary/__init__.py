"""The rules that choose variances on any fixed dictionary, one a file. `interface.py` says what each must offer."""
