part of 'acme_conveyor.dart';

sealed class ConveyorDrive {
  const ConveyorDrive({this.note});
  const factory ConveyorDrive.gravity({TfArg<num>? slope}) = _Gravity;
  factory ConveyorDrive.motor(List<int> gears, {String? note}) =>
      _Motor(note: note, ratios: gears);
  final String? note;

  Map<String, Object?> encode();
}

final class _Gravity extends ConveyorDrive {
  const _Gravity({this.slope});
  final TfArg<num>? slope;

  @override
  Map<String, Object?> encode() {
    if (slope == null) return {'gravity': <String, Object?>{}};
    return {
      'gravity': {'slope': slope!.toTfJson()},
    };
  }
}

final class _Motor extends ConveyorDrive {
  const _Motor({required this.ratios, super.note});
  final List<int> ratios;

  @override
  Map<String, Object?> encode() => {
    'motor': [
      {'gears': ratios},
    ],
    if (note != null) 'note': note,
  };
}
