"""The methods that a calibration can be asked for."""

from typing import Literal

MethodName = Literal["auto", "mkmmd", "htlcd", "jda", "knn"]
