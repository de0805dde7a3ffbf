"""The methods that users compare against."""

from doa_sbl.estimation.classical.adaptive import Iaa, Omp
from doa_sbl.estimation.classical.esprit import Esprit
from doa_sbl.estimation.classical.spectral import Bartlett, Capon, Music

__all__ = ["Bartlett", "Capon", "Esprit", "Iaa", "Music", "Omp"]
