resource "google_compute_global_address" "front" {
  name       = "front"
  ip_version = "IPV4"
}

resource "google_dns_managed_zone" "public" {
  name     = "public"
  dns_name = "example.com."

  dnssec_config {
    state = "on"
  }
}

# TerraDart 0.8 has no wrapper for this.
resource "google_dns_record_set" "apex" {
  managed_zone = google_dns_managed_zone.public.name
  name         = google_dns_managed_zone.public.dns_name
  type         = "A"
  rrdatas      = [google_compute_global_address.front.address]
}

resource "google_pubsub_topic" "changes" {
  name   = "dns-changes"
  labels = { type = lower(google_dns_record_set.apex.type) }
}
