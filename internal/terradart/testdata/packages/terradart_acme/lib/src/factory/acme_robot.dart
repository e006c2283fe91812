import 'package:terradart_core/terradart_core.dart';

const Set<String> _acmeRobotSensitive = <String>{'passcode', 'arm.service_key'};

enum RobotGrip implements TerraformEnum {
  soft('GRIP_SOFT'),
  firm('GRIP_FIRM');

  const RobotGrip(this.terraformValue);
  @override
  final String terraformValue;
}

class RobotArm {
  const RobotArm({required this.joints, this.grip, this.serviceKey});
  final int joints;
  final RobotGrip? grip;
  final TfArg<String>? serviceKey;

  Map<String, Object?> encode() => {
    'joints': joints,
    if (grip != null) 'grip': grip!.terraformValue,
    if (serviceKey != null) 'service_key': serviceKey!.toTfJson(),
  };
}

/// A robot on the assembly floor. It may have several arms.
///
/// ```dart
/// AcmeRobot(localName: 'welder', name: TfArg.literal('Welder'));
/// ```
final class AcmeRobot extends Resource {
  static const String tfType = 'acme_robot';

  AcmeRobot({
    required super.localName,
    required TfArg<String> name,
    TfArg<num>? speed,
    TfArg<RobotGrip>? defaultGrip,
    TfArg<List<RobotGrip>>? spareGrips,
    TfArg<Map<String, String>>? labels,
    TfArg<String>? passcode,
    List<RobotArm>? arms,
    super.dependsOn,
    super.provider,
  }) : super(
         terraformType: tfType,
         argMap: {
           'name': name,
           if (speed != null) 'speed': speed,
           if (defaultGrip != null) 'default_grip': defaultGrip,
           if (spareGrips != null) 'spare_grips': spareGrips,
           if (labels != null) 'labels': labels,
           if (passcode != null) 'passcode': passcode,
           if (arms != null)
             'arm': TfArg.literal(arms.map((a) => a.encode()).toList()),
         },
       );

  @override
  Set<String> get sensitiveFields => _acmeRobotSensitive;

  TfRef<String> get id => TfRef.attribute<String>(this, 'id');
  TfRef<String> get nameRef => TfRef.attribute<String>(this, 'name');
}
