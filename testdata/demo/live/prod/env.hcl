locals {
  name     = "prod"
  cidr     = "10.20.0.0/16"
  db_size  = "large"
  replicas = 3
}
