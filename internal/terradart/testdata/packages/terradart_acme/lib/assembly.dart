export 'src/factory/acme_conveyor.dart' hide ConveyorHidden;
export 'src/factory/acme_robot.dart' show AcmeRobot, RobotArm, RobotGrip;
