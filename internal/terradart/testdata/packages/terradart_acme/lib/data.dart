export 'package:terradart_acme/src/data/acme_robot.dart';
