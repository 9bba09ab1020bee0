// The pages of a site. One with an icon is in the main navigation, and those of a section share a row of tabs.

import { alertsPage } from "./alerts/page.js";
import { calibrationPage } from "./calibration/page.js";
import { devicesPage } from "./devices.js";
import { historyPage } from "./history/page.js";
import { mapPage } from "./map/page.js";
import { occupancyPage } from "./occupancy/page.js";
import { receiversPage } from "./receivers.js";
import { dataPage } from "./setup/data.js";
import { equipmentPage } from "./setup/equipment/page.js";
import { keysPage } from "./setup/keys.js";
import { plansPage } from "./setup/plans/page.js";
import { settingsPage } from "./setup/settings.js";
import { zonesPage } from "./setup/zones/page.js";
import { surveyPage } from "./survey/page.js";
import { tagsPage } from "./tags/page.js";

export const PAGES = [
  { id: "map", title: "Map", icon: "map", build: mapPage },
  { id: "occupancy", title: "Occupancy", section: "Presence", icon: "people", build: occupancyPage },
  { id: "history", title: "History", section: "Presence", build: historyPage },
  { id: "alerts", title: "Alerts", section: "Presence", build: alertsPage },
  { id: "survey", title: "Survey", icon: "pin", build: surveyPage },
  { id: "calibration", title: "Calibration", icon: "target", build: calibrationPage },
  { id: "devices", title: "Devices", section: "Devices", icon: "phone", build: devicesPage },
  { id: "tags", title: "Tags", section: "Devices", build: tagsPage },
  { id: "receivers", title: "Receivers", section: "Devices", build: receiversPage },
  { id: "plans", title: "Plans", section: "Set-up", icon: "sliders", build: plansPage },
  { id: "equipment", title: "Equipment", section: "Set-up", build: equipmentPage },
  { id: "zones", title: "Zones", section: "Set-up", build: zonesPage },
  { id: "keys", title: "Keys", section: "Set-up", build: keysPage },
  { id: "data", title: "Data", section: "Set-up", build: dataPage },
  { id: "settings", title: "Settings", section: "Set-up", build: settingsPage },
];
