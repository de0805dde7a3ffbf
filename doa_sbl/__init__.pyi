from .model import InputError as InputError
