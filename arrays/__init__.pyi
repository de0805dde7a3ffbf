from .errors import InputError as InputError
from .layouts import coprime as coprime
from .layouts import mimo as mimo
from .layouts import nested as nested
from .layouts import uca as uca
from .layouts import ula as ula
from .layouts import ura as ura
from .sensor_array import SensorArray as SensorArray
