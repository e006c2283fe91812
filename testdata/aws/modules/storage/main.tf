variable "name" {
  type = string
}

resource "aws_s3_bucket" "assets" {
  bucket = "${var.name}-assets"
}

output "bucket_arn" {
  value = aws_s3_bucket.assets.arn
}
