from .edges import read_edges as read_edges
from .other_data import Track as Track
from .other_data import read_purchases as read_purchases
from .other_data import read_track as read_track
