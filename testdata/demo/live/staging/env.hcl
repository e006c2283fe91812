locals {
  name     = "staging"
  cidr     = "10.10.0.0/16"
  db_size  = "small"
  replicas = 1
}
