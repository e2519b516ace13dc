from .rgg import rgg_report as rgg_report
from .sbm import sbm_report as sbm_report
