import 'package:terradart_core/terradart_core.dart';

/// Finds a robot by its serial number.
final class DataAcmeRobot extends Data {
  DataAcmeRobot({required super.localName, required TfArg<String> serial})
    : super(terraformType: 'acme_robot', argMap: {'serial': serial});

  @override
  Set<String> get sensitiveFields => const <String>{};

  TfRef<String> get site => TfRef.data<String>(this, 'site');
}
