from .capture import capture_parts as capture_parts
from .capture import open_radar as open_radar
from .capture import without_later_parts as without_later_parts
from .recording import CubeWriter as CubeWriter
from .simulator import RADAR_SCRIPT as RADAR_SCRIPT
from .simulator import RadarSimulator as RadarSimulator
from .simulator import simulate_capture as simulate_capture
from .simulator import simulate_radar as simulate_radar
