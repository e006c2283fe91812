resource "google_bigquery_dataset" "sales" {
  dataset_id                  = "sales"
  location                    = "EU"
  default_table_expiration_ms = 31536000000

  access {
    role          = "OWNER"
    user_by_email = "owner@example.com"
  }
  access {
    role          = "READER"
    special_group = "projectReaders"
  }
}

resource "google_bigquery_table" "orders" {
  dataset_id = google_bigquery_dataset.sales.dataset_id
  table_id   = "orders"
  clustering = ["id"]
  schema = jsonencode([
    # The key.
    { name = "id", type = "STRING" },
  ])
}

resource "google_bigquery_table" "recent" {
  dataset_id = google_bigquery_dataset.sales.dataset_id
  table_id   = "recent"

  view {
    use_legacy_sql = false
    query          = <<-SQL
      SELECT id, '\d$' AS pattern
      FROM `sales.${google_bigquery_table.orders.table_id}`
      %{for id in ["a", "b"]~}
      -- not ${id}
      %{endfor~}
    SQL
  }
}
