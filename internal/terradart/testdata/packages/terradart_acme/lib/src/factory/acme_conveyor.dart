// The less regular ways in which a wrapper may be written.
import 'package:terradart_core/terradart_core.dart';

part 'acme_conveyor_drive.dart';

class ConveyorSensor {
  const ConveyorSensor.optical(int range) : _range = range, _kind = null;
  const ConveyorSensor.named(String this._kind) : _range = null;
  final int? _range;
  final String? _kind;

  Map<String, Object?> encode() => {
    if (_range != null) 'optical': {'range': _range},
    if (_kind != null) 'kind': _kind,
  };
}

class ConveyorBelt {
  const ConveyorBelt({
    this.ribbed = false,
    this.lanes = const [],
    this.width,
    this.advancedExtra,
  });
  final bool ribbed;
  final List<String> lanes;
  final double? width;
  final Map<String, Object?>? advancedExtra;

  Map<String, Object?> encode() => {
    if (ribbed) 'surface': 'RIBBED',
    if (lanes.isNotEmpty) 'lanes': lanes,
    if (width != null) 'width_mm': width! * 1000,
    if (advancedExtra != null) ...advancedExtra!,
  };
}

class ConveyorBrake {
  const ConveyorBrake({this.force = 3, this.label});
  final int force;
  final String? label;

  Map<String, Object?> encode() {
    assert(force > 0);
    return {'force': force, 'label': label};
  }
}

class ConveyorHidden {
  Map<String, Object?> encode() => {};
}

/// Moves parts between robots
final class AcmeConveyor extends Resource {
  static const String tfType = 'acme_conveyor';

  AcmeConveyor({
    required super.localName,
    ConveyorDrive? drive,
    List<ConveyorSensor>? sensors,
    ConveyorBelt? belt,
    ConveyorBrake? brake,
    ConveyorHidden? hidden,
  }) : super(
         terraformType: tfType,
         argMap: <String, TfArg<dynamic>?>{
           if (drive != null) 'drive': TfArg.literal([drive.encode()]),
           if (sensors != null)
             'sensor': TfArg.literal([for (final s in sensors) s.encode()]),
           if (belt != null) 'belt': TfArg.literal(belt.encode()),
           if (brake != null) 'brake': TfArg.literal(brake.encode()),
           if (hidden != null) 'hidden': TfArg.literal(hidden.encode()),
         },
       );

  @override
  Set<String> get sensitiveFields => const {};
}
