name: terradart_core
version: 0.28.1
environment:
  sdk: ^3.6.0
