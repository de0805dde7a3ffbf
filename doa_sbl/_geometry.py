"""The public names of `arrays`, here because lazy loading reaches only this package's own modules."""

from arrays import SensorArray, coprime, mimo, nested, uca, ula, ura

__all__ = ["SensorArray", "coprime", "mimo", "nested", "uca", "ula", "ura"]
