resource "google_compute_network" "default" {
  name                    = "main"
  auto_create_subnetworks = false
  routing_mode            = "GLOBAL"
}

resource "google_compute_subnetwork" "regional" {
  for_each = {
    europe-west1 = { index = 0, private = true }
    us-central1  = { index = 1, private = false }
  }

  name                     = "main-${each.key}"
  region                   = each.key
  network                  = google_compute_network.default.self_link
  ip_cidr_range            = cidrsubnet("10.0.0.0/16", 8, each.value.index)
  private_ip_google_access = each.value.private

  log_config {
    flow_sampling = 0.25
  }
}

resource "google_compute_firewall" "internal" {
  name          = "internal"
  network       = google_compute_network.default.name
  direction     = "INGRESS"
  priority      = 900
  source_ranges = [for subnet in google_compute_subnetwork.regional : subnet.ip_cidr_range]

  allow {
    protocol = "tcp"
    ports    = [22, "8000-9000"]
  }

  allow {
    protocol = "icmp"
  }

  depends_on = [google_compute_subnetwork.regional]
}
