"""Asks Windows for a new scan. netsh only lists the last one, which may be from another room."""

import ctypes
import struct
import sys
import time

_API_VERSION = 2
# Windows requires a driver to finish a scan in this time.
_SCAN_S = 4
# WLAN_INTERFACE_INFO_LIST: a count and an index, and then entries that each start with their interface's GUID.
_LIST_HEADER_BYTES, _INTERFACE_BYTES = 8, 532


def refresh_networks() -> None:
    """Failures pass in silence, because netsh then names their cause in the user's language."""
    if sys.platform == "win32":
        wlan, handle, interfaces = ctypes.WinDLL("wlanapi"), ctypes.c_void_p(), ctypes.c_void_p()
        if wlan.WlanOpenHandle(_API_VERSION, None, ctypes.byref(ctypes.c_ulong()), ctypes.byref(handle)):
            return
        if not wlan.WlanEnumInterfaces(handle, None, ctypes.byref(interfaces)) and interfaces.value:
            (count,) = struct.unpack("<I", ctypes.string_at(interfaces.value, 4))
            for number in range(count):
                guid = ctypes.c_void_p(interfaces.value + _LIST_HEADER_BYTES + number * _INTERFACE_BYTES)
                wlan.WlanScan(handle, guid, None, None, None)
            wlan.WlanFreeMemory(interfaces)
            time.sleep(_SCAN_S)
        wlan.WlanCloseHandle(handle, None)
