"""The rules that choose variances on any fixed dictionary, one a file. `rule.py` says what each must offer."""
