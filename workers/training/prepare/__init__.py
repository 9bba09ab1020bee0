"""From a site's reports to a dataset: visits, weights and screening."""
