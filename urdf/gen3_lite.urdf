<?xml version="1.0"?>
<!--
  A Kinova Gen3 Lite with its gripper open, in primitive shapes.

  Joint origins, position limits, efforts and inertias are the figures of Kinova's description (ros2_kortex).
  Speed and acceleration limits are those measured on a real arm, which is slower than that description says.
  The collision spheres come from tools/fit_spheres.py: they cover the convex hulls of Kinova's meshes.
-->
<robot name="gen3_lite">
  <material name="shell"><color rgba="0.82 0.83 0.84 1"/></material>
  <material name="trim"><color rgba="0.17 0.19 0.22 1"/></material>

  <!-- What URDF has no words for. The first two links stand on the table, and cannot hit it. -->
  <apg_ros links_on_table="2">
    <!-- No other links can touch, and the last pair only if something is held. -->
    <can_touch link="base_link" others="forearm_link lower_wrist_link upper_wrist_link gripper_base_link"/>
    <can_touch link="shoulder_link" others="lower_wrist_link upper_wrist_link gripper_base_link"/>
    <can_touch link="arm_link" others="upper_wrist_link gripper_base_link"/>
    <can_touch link="forearm_link" others="gripper_base_link"/>
    <!-- The fingers' joints are fixed, so that any tool shows the gripper open. As it closes, they turn this far about
         their z axes, rad. -->
    <finger joint="right_finger_bottom_joint" turn="-0.8"/>
    <finger joint="right_finger_tip_joint" turn="-0.2208"/>
    <finger joint="left_finger_bottom_joint" turn="0.8"/>
    <finger joint="left_finger_tip_joint" turn="0.2208"/>
    <!-- In rad: where a joint rests and usually works, and how far the searches for a route and for a way out of an
         obstacle's path stray, the slow joints less. Stored adapters hold the policy's answers near home, so keep it. -->
    <hint joint="joint_1" home="0" from="-1.5" to="1.5" route="0.3" evasion="0.5"/>
    <hint joint="joint_2" home="-0.3" from="-1" to="0.5" route="0.4" evasion="0.35"/>
    <hint joint="joint_3" home="1.3" from="0.5" to="2.2" route="0.4" evasion="0.3"/>
    <hint joint="joint_4" home="0" from="-2" to="2" route="0.9" evasion="0.5"/>
    <hint joint="joint_5" home="-1" from="-1.5" to="1.5" route="0.9" evasion="0.7"/>
    <hint joint="joint_6" home="0" from="-2" to="2" route="0.9" evasion="0.3"/>
  </apg_ros>

  <link name="world"/>

  <joint name="base_joint" type="fixed">
    <parent link="world"/>
    <child link="base_link"/>
  </joint>

  <link name="base_link">
    <inertial>
      <origin xyz="0.0024 0.0002 0.0862"/>
      <mass value="1.146"/>
      <inertia ixx="0.003359" iyy="0.003311" izz="0.000772" ixy="0.000000" ixz="0.000110" iyz="0.000002"/>
    </inertial>
    <visual><origin xyz="0 0 0.007" rpy="0 0 0"/><geometry><cylinder radius="0.047" length="0.014"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 0.067" rpy="0 0 0"/><geometry><cylinder radius="0.043" length="0.11"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.126" rpy="0 0 0"/><geometry><cylinder radius="0.04" length="0.012"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="-0.0226 -0.0126 0.0132"/><geometry><sphere radius="0.0262"/></geometry></collision>
    <collision><origin xyz="-0.0182 -0.0006 0.1068"/><geometry><sphere radius="0.0342"/></geometry></collision>
    <collision><origin xyz="-0.0100 0.0080 0.0999"/><geometry><sphere radius="0.0410"/></geometry></collision>
    <collision><origin xyz="-0.0094 0.0075 0.0287"/><geometry><sphere radius="0.0423"/></geometry></collision>
    <collision><origin xyz="-0.0059 -0.0187 0.1083"/><geometry><sphere radius="0.0327"/></geometry></collision>
    <collision><origin xyz="0.0003 -0.0002 0.0755"/><geometry><sphere radius="0.0527"/></geometry></collision>
    <collision><origin xyz="0.0031 -0.0150 0.0240"/><geometry><sphere radius="0.0376"/></geometry></collision>
    <collision><origin xyz="0.0049 0.0150 0.0235"/><geometry><sphere radius="0.0365"/></geometry></collision>
    <collision><origin xyz="0.0051 0.0235 0.1124"/><geometry><sphere radius="0.0285"/></geometry></collision>
    <collision><origin xyz="0.0138 -0.0151 0.1087"/><geometry><sphere radius="0.0320"/></geometry></collision>
    <collision><origin xyz="0.0190 -0.0010 0.0211"/><geometry><sphere radius="0.0339"/></geometry></collision>
    <collision><origin xyz="0.0226 0.0087 0.1126"/><geometry><sphere radius="0.0283"/></geometry></collision>
  </link>

  <joint name="joint_1" type="revolute">
    <parent link="base_link"/>
    <child link="shoulder_link"/>
    <origin xyz="0 0 0.12825" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.68" upper="2.68" effort="10" velocity="1" acceleration="1"/>
  </joint>

  <link name="shoulder_link">
    <inertial>
      <origin xyz="0.0000 0.0221 0.0994"/>
      <mass value="0.960"/>
      <inertia ixx="0.001659" iyy="0.001404" izz="0.000895" ixy="0.000000" ixz="0.000000" iyz="0.000349"/>
    </inertial>
    <visual><origin xyz="0 0 0.054" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.104"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.002 0.115" rpy="1.5708 0 0"/><geometry><cylinder radius="0.039" length="0.056"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.027 0.115" rpy="1.5708 0 0"/><geometry><cylinder radius="0.026" length="0.006"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="-0.0187 0.0152 0.0153"/><geometry><sphere radius="0.0271"/></geometry></collision>
    <collision><origin xyz="-0.0164 -0.0067 0.0231"/><geometry><sphere radius="0.0348"/></geometry></collision>
    <collision><origin xyz="-0.0155 -0.0090 0.1198"/><geometry><sphere radius="0.0347"/></geometry></collision>
    <collision><origin xyz="-0.0077 -0.0024 0.0941"/><geometry><sphere radius="0.0433"/></geometry></collision>
    <collision><origin xyz="-0.0055 -0.0211 0.0179"/><geometry><sphere radius="0.0294"/></geometry></collision>
    <collision><origin xyz="-0.0047 -0.0070 0.1290"/><geometry><sphere radius="0.0363"/></geometry></collision>
    <collision><origin xyz="-0.0013 -0.0001 0.0620"/><geometry><sphere radius="0.0479"/></geometry></collision>
    <collision><origin xyz="0.0015 0.0164 0.0228"/><geometry><sphere radius="0.0345"/></geometry></collision>
    <collision><origin xyz="0.0070 -0.0236 0.0148"/><geometry><sphere radius="0.0265"/></geometry></collision>
    <collision><origin xyz="0.0072 -0.0044 0.1243"/><geometry><sphere radius="0.0390"/></geometry></collision>
    <collision><origin xyz="0.0074 -0.0029 0.0792"/><geometry><sphere radius="0.0437"/></geometry></collision>
    <collision><origin xyz="0.0138 -0.0065 0.0258"/><geometry><sphere radius="0.0376"/></geometry></collision>
    <collision><origin xyz="0.0165 0.0110 0.0197"/><geometry><sphere radius="0.0314"/></geometry></collision>
    <collision><origin xyz="0.0172 -0.0101 0.1124"/><geometry><sphere radius="0.0340"/></geometry></collision>
  </link>

  <joint name="joint_2" type="revolute">
    <parent link="shoulder_link"/>
    <child link="arm_link"/>
    <origin xyz="0 -0.03 0.115" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.61" upper="2.61" effort="14" velocity="1" acceleration="0.5"/>
  </joint>

  <link name="arm_link">
    <inertial>
      <origin xyz="0.0300 0.2115 0.0453"/>
      <mass value="1.178"/>
      <inertia ixx="0.011493" iyy="0.001029" izz="0.011335" ixy="0.000001" ixz="0.000000" iyz="0.001408"/>
    </inertial>
    <visual><origin xyz="0 0 0.002" rpy="0 0 0"/><geometry><cylinder radius="0.035" length="0.012"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 0.028" rpy="0 0 0"/><geometry><cylinder radius="0.037" length="0.044"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.14 0.026" rpy="1.5708 0 0"/><geometry><cylinder radius="0.026" length="0.28"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.28 0.028" rpy="0 0 0"/><geometry><cylinder radius="0.037" length="0.044"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.28 0.002" rpy="0 0 0"/><geometry><cylinder radius="0.035" length="0.012"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 0.051" rpy="0 0 0"/><geometry><cylinder radius="0.025" length="0.006"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0.28 0.051" rpy="0 0 0"/><geometry><cylinder radius="0.025" length="0.006"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="-0.0353 0.1930 0.0043"/><geometry><sphere radius="0.0131"/></geometry></collision>
    <collision><origin xyz="-0.0349 0.1001 0.0049"/><geometry><sphere radius="0.0126"/></geometry></collision>
    <collision><origin xyz="-0.0336 -0.0159 0.0022"/><geometry><sphere radius="0.0106"/></geometry></collision>
    <collision><origin xyz="-0.0327 0.2787 0.0072"/><geometry><sphere radius="0.0154"/></geometry></collision>
    <collision><origin xyz="-0.0310 0.1441 0.0085"/><geometry><sphere radius="0.0171"/></geometry></collision>
    <collision><origin xyz="-0.0310 0.1212 0.0090"/><geometry><sphere radius="0.0168"/></geometry></collision>
    <collision><origin xyz="-0.0296 0.2152 0.0100"/><geometry><sphere radius="0.0192"/></geometry></collision>
    <collision><origin xyz="-0.0293 0.2552 0.0100"/><geometry><sphere radius="0.0184"/></geometry></collision>
    <collision><origin xyz="-0.0286 0.0261 0.0111"/><geometry><sphere radius="0.0198"/></geometry></collision>
    <collision><origin xyz="-0.0284 0.1686 0.0113"/><geometry><sphere radius="0.0201"/></geometry></collision>
    <collision><origin xyz="-0.0271 0.0045 0.0127"/><geometry><sphere radius="0.0208"/></geometry></collision>
    <collision><origin xyz="-0.0269 0.0505 0.0125"/><geometry><sphere radius="0.0213"/></geometry></collision>
    <collision><origin xyz="-0.0255 0.2940 0.0109"/><geometry><sphere radius="0.0182"/></geometry></collision>
    <collision><origin xyz="-0.0248 0.0831 0.0149"/><geometry><sphere radius="0.0228"/></geometry></collision>
    <collision><origin xyz="-0.0231 0.0662 0.0165"/><geometry><sphere radius="0.0242"/></geometry></collision>
    <collision><origin xyz="-0.0230 0.2392 0.0170"/><geometry><sphere radius="0.0257"/></geometry></collision>
    <collision><origin xyz="-0.0189 -0.0066 0.0290"/><geometry><sphere radius="0.0263"/></geometry></collision>
    <collision><origin xyz="-0.0156 0.3053 0.0096"/><geometry><sphere radius="0.0174"/></geometry></collision>
    <collision><origin xyz="-0.0153 0.0612 0.0285"/><geometry><sphere radius="0.0320"/></geometry></collision>
    <collision><origin xyz="-0.0150 0.2859 0.0228"/><geometry><sphere radius="0.0305"/></geometry></collision>
    <collision><origin xyz="-0.0131 0.0494 0.0266"/><geometry><sphere radius="0.0344"/></geometry></collision>
    <collision><origin xyz="-0.0128 0.2610 0.0255"/><geometry><sphere radius="0.0337"/></geometry></collision>
    <collision><origin xyz="-0.0128 0.1945 0.0270"/><geometry><sphere radius="0.0348"/></geometry></collision>
    <collision><origin xyz="-0.0127 0.2323 0.0266"/><geometry><sphere radius="0.0345"/></geometry></collision>
    <collision><origin xyz="-0.0126 -0.0216 0.0146"/><geometry><sphere radius="0.0229"/></geometry></collision>
    <collision><origin xyz="-0.0111 0.0956 0.0273"/><geometry><sphere radius="0.0350"/></geometry></collision>
    <collision><origin xyz="-0.0110 0.1314 0.0275"/><geometry><sphere radius="0.0348"/></geometry></collision>
    <collision><origin xyz="-0.0100 0.0179 0.0258"/><geometry><sphere radius="0.0335"/></geometry></collision>
    <collision><origin xyz="-0.0099 -0.0267 0.0111"/><geometry><sphere radius="0.0189"/></geometry></collision>
    <collision><origin xyz="-0.0089 0.1595 0.0275"/><geometry><sphere radius="0.0353"/></geometry></collision>
    <collision><origin xyz="-0.0001 -0.0149 0.0260"/><geometry><sphere radius="0.0317"/></geometry></collision>
    <collision><origin xyz="-0.0000 0.3091 0.0105"/><geometry><sphere radius="0.0182"/></geometry></collision>
    <collision><origin xyz="0.0008 0.2948 0.0263"/><geometry><sphere radius="0.0315"/></geometry></collision>
    <collision><origin xyz="0.0054 -0.0240 0.0145"/><geometry><sphere radius="0.0224"/></geometry></collision>
    <collision><origin xyz="0.0075 0.2314 0.0269"/><geometry><sphere radius="0.0349"/></geometry></collision>
    <collision><origin xyz="0.0086 0.0972 0.0273"/><geometry><sphere radius="0.0351"/></geometry></collision>
    <collision><origin xyz="0.0092 0.3070 0.0112"/><geometry><sphere radius="0.0190"/></geometry></collision>
    <collision><origin xyz="0.0095 0.2902 0.0248"/><geometry><sphere radius="0.0326"/></geometry></collision>
    <collision><origin xyz="0.0118 0.2073 0.0269"/><geometry><sphere radius="0.0348"/></geometry></collision>
    <collision><origin xyz="0.0126 0.0697 0.0269"/><geometry><sphere radius="0.0346"/></geometry></collision>
    <collision><origin xyz="0.0127 0.1313 0.0270"/><geometry><sphere radius="0.0347"/></geometry></collision>
    <collision><origin xyz="0.0129 0.1712 0.0273"/><geometry><sphere radius="0.0345"/></geometry></collision>
    <collision><origin xyz="0.0144 0.2595 0.0263"/><geometry><sphere radius="0.0334"/></geometry></collision>
    <collision><origin xyz="0.0145 0.0316 0.0270"/><geometry><sphere radius="0.0330"/></geometry></collision>
    <collision><origin xyz="0.0159 0.0001 0.0237"/><geometry><sphere radius="0.0314"/></geometry></collision>
    <collision><origin xyz="0.0198 0.2946 0.0153"/><geometry><sphere radius="0.0228"/></geometry></collision>
    <collision><origin xyz="0.0203 -0.0179 0.0123"/><geometry><sphere radius="0.0203"/></geometry></collision>
    <collision><origin xyz="0.0213 0.2755 0.0184"/><geometry><sphere radius="0.0265"/></geometry></collision>
    <collision><origin xyz="0.0228 0.1256 0.0172"/><geometry><sphere radius="0.0258"/></geometry></collision>
    <collision><origin xyz="0.0247 0.0151 0.0150"/><geometry><sphere radius="0.0235"/></geometry></collision>
    <collision><origin xyz="0.0251 0.1745 0.0144"/><geometry><sphere radius="0.0230"/></geometry></collision>
    <collision><origin xyz="0.0258 0.2832 0.0140"/><geometry><sphere radius="0.0214"/></geometry></collision>
    <collision><origin xyz="0.0262 0.1031 0.0134"/><geometry><sphere radius="0.0223"/></geometry></collision>
    <collision><origin xyz="0.0274 0.1410 0.0123"/><geometry><sphere radius="0.0204"/></geometry></collision>
    <collision><origin xyz="0.0277 0.2348 0.0121"/><geometry><sphere radius="0.0199"/></geometry></collision>
    <collision><origin xyz="0.0281 0.1983 0.0116"/><geometry><sphere radius="0.0205"/></geometry></collision>
    <collision><origin xyz="0.0288 -0.0018 0.0108"/><geometry><sphere radius="0.0185"/></geometry></collision>
    <collision><origin xyz="0.0302 0.2570 0.0094"/><geometry><sphere radius="0.0175"/></geometry></collision>
    <collision><origin xyz="0.0305 0.0787 0.0094"/><geometry><sphere radius="0.0180"/></geometry></collision>
    <collision><origin xyz="0.0311 0.0570 0.0088"/><geometry><sphere radius="0.0164"/></geometry></collision>
    <collision><origin xyz="0.0320 0.2133 0.0082"/><geometry><sphere radius="0.0155"/></geometry></collision>
    <collision><origin xyz="0.0348 0.0374 0.0051"/><geometry><sphere radius="0.0134"/></geometry></collision>
    <collision><origin xyz="0.0354 0.1630 0.0046"/><geometry><sphere radius="0.0123"/></geometry></collision>
  </link>

  <joint name="joint_3" type="revolute">
    <parent link="arm_link"/>
    <child link="forearm_link"/>
    <origin xyz="0 0.28 0" rpy="-3.1416 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.61" upper="2.61" effort="10" velocity="1" acceleration="0.4"/>
  </joint>

  <link name="forearm_link">
    <inertial>
      <origin xyz="0.0302 0.0950 0.0074"/>
      <mass value="0.598"/>
      <inertia ixx="0.001633" iyy="0.000298" izz="0.001691" ixy="0.000007" ixz="0.000002" iyz="0.000096"/>
    </inertial>
    <visual><origin xyz="0 0 0.025" rpy="0 0 0"/><geometry><cylinder radius="0.036" length="0.046"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.049" rpy="0 0 0"/><geometry><cylinder radius="0.025" length="0.006"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 -0.068 0.02" rpy="1.5708 0 0"/><geometry><cylinder radius="0.029" length="0.136"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.14 0.02" rpy="1.5708 0 0"/><geometry><cylinder radius="0.028" length="0.012"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="-0.0323 0.0080 0.0059"/><geometry><sphere radius="0.0132"/></geometry></collision>
    <collision><origin xyz="-0.0294 -0.0113 0.0078"/><geometry><sphere radius="0.0167"/></geometry></collision>
    <collision><origin xyz="-0.0207 0.0202 0.0095"/><geometry><sphere radius="0.0171"/></geometry></collision>
    <collision><origin xyz="-0.0200 -0.1275 0.0129"/><geometry><sphere radius="0.0193"/></geometry></collision>
    <collision><origin xyz="-0.0200 -0.0353 0.0133"/><geometry><sphere radius="0.0248"/></geometry></collision>
    <collision><origin xyz="-0.0199 -0.1264 0.0227"/><geometry><sphere radius="0.0204"/></geometry></collision>
    <collision><origin xyz="-0.0155 -0.1297 0.0371"/><geometry><sphere radius="0.0171"/></geometry></collision>
    <collision><origin xyz="-0.0120 0.0027 0.0237"/><geometry><sphere radius="0.0329"/></geometry></collision>
    <collision><origin xyz="-0.0113 -0.1263 0.0039"/><geometry><sphere radius="0.0204"/></geometry></collision>
    <collision><origin xyz="-0.0086 -0.0252 0.0239"/><geometry><sphere radius="0.0350"/></geometry></collision>
    <collision><origin xyz="-0.0083 -0.0529 0.0226"/><geometry><sphere radius="0.0361"/></geometry></collision>
    <collision><origin xyz="-0.0079 0.0248 0.0124"/><geometry><sphere radius="0.0202"/></geometry></collision>
    <collision><origin xyz="-0.0065 -0.0772 0.0222"/><geometry><sphere radius="0.0367"/></geometry></collision>
    <collision><origin xyz="-0.0011 -0.1054 0.0212"/><geometry><sphere radius="0.0390"/></geometry></collision>
    <collision><origin xyz="0.0002 -0.1292 0.0438"/><geometry><sphere radius="0.0176"/></geometry></collision>
    <collision><origin xyz="0.0004 0.0119 0.0244"/><geometry><sphere radius="0.0331"/></geometry></collision>
    <collision><origin xyz="0.0010 -0.1315 -0.0042"/><geometry><sphere radius="0.0153"/></geometry></collision>
    <collision><origin xyz="0.0040 -0.0968 0.0209"/><geometry><sphere radius="0.0379"/></geometry></collision>
    <collision><origin xyz="0.0072 -0.0687 0.0219"/><geometry><sphere radius="0.0364"/></geometry></collision>
    <collision><origin xyz="0.0077 0.0301 0.0076"/><geometry><sphere radius="0.0149"/></geometry></collision>
    <collision><origin xyz="0.0097 -0.0346 0.0232"/><geometry><sphere radius="0.0353"/></geometry></collision>
    <collision><origin xyz="0.0118 -0.0036 0.0236"/><geometry><sphere radius="0.0334"/></geometry></collision>
    <collision><origin xyz="0.0135 -0.1270 0.0354"/><geometry><sphere radius="0.0197"/></geometry></collision>
    <collision><origin xyz="0.0140 0.0210 0.0131"/><geometry><sphere radius="0.0208"/></geometry></collision>
    <collision><origin xyz="0.0143 -0.1289 0.0027"/><geometry><sphere radius="0.0178"/></geometry></collision>
    <collision><origin xyz="0.0152 -0.0438 0.0174"/><geometry><sphere radius="0.0296"/></geometry></collision>
    <collision><origin xyz="0.0170 -0.1241 0.0135"/><geometry><sphere radius="0.0226"/></geometry></collision>
    <collision><origin xyz="0.0180 -0.1247 0.0239"/><geometry><sphere radius="0.0221"/></geometry></collision>
    <collision><origin xyz="0.0233 0.0190 0.0085"/><geometry><sphere radius="0.0164"/></geometry></collision>
    <collision><origin xyz="0.0247 -0.0214 0.0111"/><geometry><sphere radius="0.0211"/></geometry></collision>
    <collision><origin xyz="0.0291 0.0008 0.0093"/><geometry><sphere radius="0.0181"/></geometry></collision>
  </link>

  <joint name="joint_4" type="revolute">
    <parent link="forearm_link"/>
    <child link="lower_wrist_link"/>
    <origin xyz="0 -0.14 0.02" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.6" upper="2.6" effort="7" velocity="1" acceleration="1"/>
  </joint>

  <link name="lower_wrist_link">
    <inertial>
      <origin xyz="0.0058 0.0100 0.0872"/>
      <mass value="0.527"/>
      <inertia ixx="0.000691" iyy="0.000785" izz="0.000341" ixy="0.000000" ixz="0.000165" iyz="0.000001"/>
    </inertial>
    <visual><origin xyz="0 0 0.052" rpy="0 0 0"/><geometry><cylinder radius="0.03" length="0.098"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.001 0 0.105" rpy="0 1.5708 0"/><geometry><cylinder radius="0.031" length="0.05"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.025 0 0.105" rpy="0 1.5708 0"/><geometry><cylinder radius="0.02" length="0.006"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="-0.0256 -0.0049 0.0069"/><geometry><sphere radius="0.0131"/></geometry></collision>
    <collision><origin xyz="-0.0215 0.0059 0.0107"/><geometry><sphere radius="0.0169"/></geometry></collision>
    <collision><origin xyz="-0.0175 -0.0144 0.0104"/><geometry><sphere radius="0.0165"/></geometry></collision>
    <collision><origin xyz="-0.0157 0.0191 0.0083"/><geometry><sphere radius="0.0144"/></geometry></collision>
    <collision><origin xyz="-0.0101 -0.0278 0.0036"/><geometry><sphere radius="0.0096"/></geometry></collision>
    <collision><origin xyz="-0.0026 0.0220 0.0107"/><geometry><sphere radius="0.0170"/></geometry></collision>
    <collision><origin xyz="-0.0004 -0.0013 0.0316"/><geometry><sphere radius="0.0377"/></geometry></collision>
    <collision><origin xyz="-0.0000 -0.0001 0.0368"/><geometry><sphere radius="0.0381"/></geometry></collision>
    <collision><origin xyz="0.0007 0.0024 0.0507"/><geometry><sphere radius="0.0367"/></geometry></collision>
    <collision><origin xyz="0.0010 -0.0001 0.0747"/><geometry><sphere radius="0.0358"/></geometry></collision>
    <collision><origin xyz="0.0015 -0.0001 0.0940"/><geometry><sphere radius="0.0342"/></geometry></collision>
    <collision><origin xyz="0.0024 -0.0002 0.1057"/><geometry><sphere radius="0.0333"/></geometry></collision>
    <collision><origin xyz="0.0035 -0.0215 0.0112"/><geometry><sphere radius="0.0174"/></geometry></collision>
    <collision><origin xyz="0.0090 0.0186 0.0133"/><geometry><sphere radius="0.0195"/></geometry></collision>
    <collision><origin xyz="0.0143 0.0169 0.0703"/><geometry><sphere radius="0.0223"/></geometry></collision>
    <collision><origin xyz="0.0151 -0.0174 0.0571"/><geometry><sphere radius="0.0216"/></geometry></collision>
    <collision><origin xyz="0.0163 -0.0182 0.1130"/><geometry><sphere radius="0.0190"/></geometry></collision>
    <collision><origin xyz="0.0167 0.0204 0.1069"/><geometry><sphere radius="0.0187"/></geometry></collision>
    <collision><origin xyz="0.0167 0.0164 0.1170"/><geometry><sphere radius="0.0185"/></geometry></collision>
    <collision><origin xyz="0.0168 -0.0119 0.1220"/><geometry><sphere radius="0.0183"/></geometry></collision>
    <collision><origin xyz="0.0176 -0.0212 0.0062"/><geometry><sphere radius="0.0122"/></geometry></collision>
    <collision><origin xyz="0.0176 0.0208 0.0923"/><geometry><sphere radius="0.0182"/></geometry></collision>
    <collision><origin xyz="0.0179 0.0133 0.0115"/><geometry><sphere radius="0.0177"/></geometry></collision>
    <collision><origin xyz="0.0182 -0.0218 0.1025"/><geometry><sphere radius="0.0173"/></geometry></collision>
    <collision><origin xyz="0.0184 -0.0216 0.0824"/><geometry><sphere radius="0.0176"/></geometry></collision>
    <collision><origin xyz="0.0194 -0.0001 0.1286"/><geometry><sphere radius="0.0156"/></geometry></collision>
    <collision><origin xyz="0.0213 0.0092 0.1288"/><geometry><sphere radius="0.0137"/></geometry></collision>
    <collision><origin xyz="0.0221 -0.0115 0.0086"/><geometry><sphere radius="0.0148"/></geometry></collision>
    <collision><origin xyz="0.0250 0.0026 0.0075"/><geometry><sphere radius="0.0138"/></geometry></collision>
  </link>

  <joint name="joint_5" type="revolute">
    <parent link="lower_wrist_link"/>
    <child link="upper_wrist_link"/>
    <origin xyz="0.0285 0 0.105" rpy="0 1.5708 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.53" upper="2.53" effort="7" velocity="1" acceleration="10"/>
  </joint>

  <link name="upper_wrist_link">
    <inertial>
      <origin xyz="0.0806 0.0098 0.0187"/>
      <mass value="0.581"/>
      <inertia ixx="0.000213" iyy="0.001064" izz="0.001085" ixy="0.000005" ixz="0.000003" iyz="0.000000"/>
    </inertial>
    <visual><origin xyz="0 0 0.001" rpy="0 0 0"/><geometry><cylinder radius="0.028" length="0.012"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 0.028" rpy="0 0 0"/><geometry><cylinder radius="0.03" length="0.048"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.051 0 0.0285" rpy="0 1.5708 0"/><geometry><cylinder radius="0.028" length="0.102"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.105 0 0.0285" rpy="0 1.5708 0"/><geometry><cylinder radius="0.027" length="0.012"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="-0.1299 -0.0193 0.0197"/><geometry><sphere radius="0.0137"/></geometry></collision>
    <collision><origin xyz="-0.1295 0.0210 0.0270"/><geometry><sphere radius="0.0139"/></geometry></collision>
    <collision><origin xyz="-0.1291 0.0168 0.0406"/><geometry><sphere radius="0.0146"/></geometry></collision>
    <collision><origin xyz="-0.1271 0.0022 0.0474"/><geometry><sphere radius="0.0165"/></geometry></collision>
    <collision><origin xyz="-0.1266 -0.0065 0.0108"/><geometry><sphere radius="0.0166"/></geometry></collision>
    <collision><origin xyz="-0.1237 0.0124 0.0188"/><geometry><sphere radius="0.0197"/></geometry></collision>
    <collision><origin xyz="-0.1236 0.0034 0.0127"/><geometry><sphere radius="0.0196"/></geometry></collision>
    <collision><origin xyz="-0.1232 -0.0097 0.0407"/><geometry><sphere radius="0.0203"/></geometry></collision>
    <collision><origin xyz="-0.1223 -0.0141 0.0333"/><geometry><sphere radius="0.0212"/></geometry></collision>
    <collision><origin xyz="-0.1047 0.0001 0.0283"/><geometry><sphere radius="0.0381"/></geometry></collision>
    <collision><origin xyz="-0.0924 -0.0000 0.0286"/><geometry><sphere radius="0.0385"/></geometry></collision>
    <collision><origin xyz="-0.0681 0.0003 0.0286"/><geometry><sphere radius="0.0375"/></geometry></collision>
    <collision><origin xyz="-0.0496 0.0097 0.0206"/><geometry><sphere radius="0.0289"/></geometry></collision>
    <collision><origin xyz="-0.0489 -0.0144 0.0163"/><geometry><sphere radius="0.0244"/></geometry></collision>
    <collision><origin xyz="-0.0405 0.0012 0.0279"/><geometry><sphere radius="0.0359"/></geometry></collision>
    <collision><origin xyz="-0.0302 0.0209 0.0109"/><geometry><sphere radius="0.0179"/></geometry></collision>
    <collision><origin xyz="-0.0261 -0.0164 0.0150"/><geometry><sphere radius="0.0223"/></geometry></collision>
    <collision><origin xyz="-0.0129 -0.0064 0.0272"/><geometry><sphere radius="0.0321"/></geometry></collision>
    <collision><origin xyz="-0.0113 0.0278 0.0046"/><geometry><sphere radius="0.0109"/></geometry></collision>
    <collision><origin xyz="-0.0086 0.0051 0.0261"/><geometry><sphere radius="0.0332"/></geometry></collision>
    <collision><origin xyz="-0.0073 -0.0228 0.0094"/><geometry><sphere radius="0.0159"/></geometry></collision>
    <collision><origin xyz="0.0020 -0.0005 0.0263"/><geometry><sphere radius="0.0328"/></geometry></collision>
    <collision><origin xyz="0.0030 0.0211 0.0108"/><geometry><sphere radius="0.0171"/></geometry></collision>
    <collision><origin xyz="0.0053 -0.0239 0.0083"/><geometry><sphere radius="0.0144"/></geometry></collision>
    <collision><origin xyz="0.0123 0.0189 0.0100"/><geometry><sphere radius="0.0161"/></geometry></collision>
    <collision><origin xyz="0.0163 -0.0173 0.0089"/><geometry><sphere radius="0.0148"/></geometry></collision>
    <collision><origin xyz="0.0193 -0.0075 0.0114"/><geometry><sphere radius="0.0175"/></geometry></collision>
    <collision><origin xyz="0.0197 0.0104 0.0105"/><geometry><sphere radius="0.0164"/></geometry></collision>
    <collision><origin xyz="0.0230 0.0004 0.0094"/><geometry><sphere radius="0.0154"/></geometry></collision>
  </link>

  <joint name="joint_6" type="revolute">
    <parent link="upper_wrist_link"/>
    <child link="gripper_base_link"/>
    <origin xyz="-0.105 0 0.0285" rpy="0 -1.5708 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.6" upper="2.6" effort="7" velocity="1.57" acceleration="10"/>
  </joint>

  <link name="gripper_base_link">
    <inertial>
      <origin xyz="0 0 0.058"/>
      <mass value="0.140"/>
      <inertia ixx="0.000400" iyy="0.000260" izz="0.000240" ixy="0.000000" ixz="0.000000" iyz="0.000000"/>
    </inertial>
    <visual><origin xyz="0 0 0.03" rpy="0 0 0"/><geometry><cylinder radius="0.03" length="0.054"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.062" rpy="1.5708 0 0"/><geometry><cylinder radius="0.018" length="0.082"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="-0.0240 -0.0052 0.0087"/><geometry><sphere radius="0.0138"/></geometry></collision>
    <collision><origin xyz="-0.0238 0.0078 0.0079"/><geometry><sphere radius="0.0133"/></geometry></collision>
    <collision><origin xyz="-0.0187 -0.0149 0.0094"/><geometry><sphere radius="0.0144"/></geometry></collision>
    <collision><origin xyz="-0.0180 0.0034 0.0148"/><geometry><sphere radius="0.0199"/></geometry></collision>
    <collision><origin xyz="-0.0163 0.0173 0.0099"/><geometry><sphere radius="0.0149"/></geometry></collision>
    <collision><origin xyz="-0.0099 0.0211 0.0111"/><geometry><sphere radius="0.0164"/></geometry></collision>
    <collision><origin xyz="-0.0091 -0.0221 0.0105"/><geometry><sphere radius="0.0158"/></geometry></collision>
    <collision><origin xyz="-0.0061 -0.0230 0.0632"/><geometry><sphere radius="0.0198"/></geometry></collision>
    <collision><origin xyz="-0.0047 0.0242 0.0617"/><geometry><sphere radius="0.0209"/></geometry></collision>
    <collision><origin xyz="-0.0005 0.0232 0.0584"/><geometry><sphere radius="0.0247"/></geometry></collision>
    <collision><origin xyz="-0.0000 -0.0019 0.0330"/><geometry><sphere radius="0.0371"/></geometry></collision>
    <collision><origin xyz="0.0000 -0.0121 0.0515"/><geometry><sphere radius="0.0315"/></geometry></collision>
    <collision><origin xyz="0.0000 0.0005 0.0503"/><geometry><sphere radius="0.0323"/></geometry></collision>
    <collision><origin xyz="0.0001 0.0120 0.0519"/><geometry><sphere radius="0.0312"/></geometry></collision>
    <collision><origin xyz="0.0001 -0.0150 0.0375"/><geometry><sphere radius="0.0295"/></geometry></collision>
    <collision><origin xyz="0.0002 0.0123 0.0356"/><geometry><sphere radius="0.0313"/></geometry></collision>
    <collision><origin xyz="0.0008 -0.0202 0.0566"/><geometry><sphere radius="0.0264"/></geometry></collision>
    <collision><origin xyz="0.0019 -0.0273 0.0623"/><geometry><sphere radius="0.0207"/></geometry></collision>
    <collision><origin xyz="0.0029 -0.0218 0.0134"/><geometry><sphere radius="0.0187"/></geometry></collision>
    <collision><origin xyz="0.0034 0.0220 0.0130"/><geometry><sphere radius="0.0183"/></geometry></collision>
    <collision><origin xyz="0.0048 0.0253 0.0630"/><geometry><sphere radius="0.0200"/></geometry></collision>
    <collision><origin xyz="0.0140 0.0176 0.0109"/><geometry><sphere radius="0.0162"/></geometry></collision>
    <collision><origin xyz="0.0142 -0.0178 0.0108"/><geometry><sphere radius="0.0160"/></geometry></collision>
    <collision><origin xyz="0.0211 0.0102 0.0096"/><geometry><sphere radius="0.0147"/></geometry></collision>
    <collision><origin xyz="0.0217 -0.0098 0.0091"/><geometry><sphere radius="0.0144"/></geometry></collision>
    <collision><origin xyz="0.0228 0.0004 0.0105"/><geometry><sphere radius="0.0157"/></geometry></collision>
  </link>

  <joint name="right_finger_bottom_joint" type="fixed">
    <parent link="gripper_base_link"/>
    <child link="right_finger_prox_link"/>
    <origin xyz="0 -0.030501 0.070003" rpy="1.571 0.611 1.571"/>
  </joint>

  <link name="right_finger_prox_link">
    <inertial>
      <mass value="0.018"/>
      <inertia ixx="0.000005" iyy="0.000005" izz="0.000005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="-0.023 0.010 0" rpy="0 0 -0.42"/><geometry><box size="0.05 0.012 0.018"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.0391 0.0143 -0.0044"/><geometry><sphere radius="0.0122"/></geometry></collision>
    <collision><origin xyz="-0.0390 0.0143 0.0044"/><geometry><sphere radius="0.0123"/></geometry></collision>
    <collision><origin xyz="-0.0353 0.0113 -0.0010"/><geometry><sphere radius="0.0146"/></geometry></collision>
    <collision><origin xyz="-0.0346 0.0110 0.0012"/><geometry><sphere radius="0.0146"/></geometry></collision>
    <collision><origin xyz="-0.0271 0.0070 -0.0015"/><geometry><sphere radius="0.0151"/></geometry></collision>
    <collision><origin xyz="-0.0268 0.0068 0.0015"/><geometry><sphere radius="0.0153"/></geometry></collision>
    <collision><origin xyz="-0.0206 0.0032 0.0000"/><geometry><sphere radius="0.0162"/></geometry></collision>
    <collision><origin xyz="-0.0163 0.0008 0.0000"/><geometry><sphere radius="0.0167"/></geometry></collision>
    <collision><origin xyz="-0.0118 -0.0011 -0.0000"/><geometry><sphere radius="0.0167"/></geometry></collision>
    <collision><origin xyz="-0.0113 -0.0077 -0.0038"/><geometry><sphere radius="0.0125"/></geometry></collision>
    <collision><origin xyz="-0.0112 -0.0093 0.0045"/><geometry><sphere radius="0.0113"/></geometry></collision>
    <collision><origin xyz="-0.0038 -0.0000 0.0045"/><geometry><sphere radius="0.0125"/></geometry></collision>
    <collision><origin xyz="-0.0029 -0.0009 -0.0043"/><geometry><sphere radius="0.0123"/></geometry></collision>
  </link>

  <joint name="right_finger_tip_joint" type="fixed">
    <parent link="right_finger_prox_link"/>
    <child link="right_finger_dist_link"/>
    <origin xyz="-0.045636 0.020423 0" rpy="0 0 -0.1"/>
  </joint>

  <link name="right_finger_dist_link">
    <inertial>
      <mass value="0.011"/>
      <inertia ixx="0.000005" iyy="0.000005" izz="0.000005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="-0.02 0 0" rpy="0 0 0"/><geometry><box size="0.04 0.009 0.016"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="-0.0400 0.0071 -0.0035"/><geometry><sphere radius="0.0070"/></geometry></collision>
    <collision><origin xyz="-0.0392 0.0066 0.0059"/><geometry><sphere radius="0.0073"/></geometry></collision>
    <collision><origin xyz="-0.0375 0.0061 -0.0049"/><geometry><sphere radius="0.0077"/></geometry></collision>
    <collision><origin xyz="-0.0317 0.0045 0.0052"/><geometry><sphere radius="0.0086"/></geometry></collision>
    <collision><origin xyz="-0.0303 0.0042 -0.0059"/><geometry><sphere radius="0.0088"/></geometry></collision>
    <collision><origin xyz="-0.0248 0.0026 0.0058"/><geometry><sphere radius="0.0093"/></geometry></collision>
    <collision><origin xyz="-0.0220 0.0024 -0.0042"/><geometry><sphere radius="0.0097"/></geometry></collision>
    <collision><origin xyz="-0.0165 0.0009 0.0049"/><geometry><sphere radius="0.0105"/></geometry></collision>
    <collision><origin xyz="-0.0136 0.0002 -0.0044"/><geometry><sphere radius="0.0109"/></geometry></collision>
    <collision><origin xyz="-0.0076 -0.0009 0.0043"/><geometry><sphere radius="0.0113"/></geometry></collision>
    <collision><origin xyz="-0.0075 -0.0040 -0.0062"/><geometry><sphere radius="0.0092"/></geometry></collision>
    <collision><origin xyz="-0.0071 -0.0005 -0.0043"/><geometry><sphere radius="0.0109"/></geometry></collision>
    <collision><origin xyz="-0.0049 -0.0063 0.0077"/><geometry><sphere radius="0.0077"/></geometry></collision>
  </link>

  <joint name="left_finger_bottom_joint" type="fixed">
    <parent link="gripper_base_link"/>
    <child link="left_finger_prox_link"/>
    <origin xyz="0 0.0305 0.070003" rpy="-1.571 0.611 -1.571"/>
  </joint>

  <link name="left_finger_prox_link">
    <inertial>
      <mass value="0.018"/>
      <inertia ixx="0.000005" iyy="0.000005" izz="0.000005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="-0.023 -0.010 0" rpy="0 0 0.42"/><geometry><box size="0.05 0.012 0.018"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.0394 -0.0145 -0.0046"/><geometry><sphere radius="0.0119"/></geometry></collision>
    <collision><origin xyz="-0.0385 -0.0147 0.0041"/><geometry><sphere radius="0.0126"/></geometry></collision>
    <collision><origin xyz="-0.0373 -0.0122 0.0025"/><geometry><sphere radius="0.0141"/></geometry></collision>
    <collision><origin xyz="-0.0355 -0.0114 -0.0021"/><geometry><sphere radius="0.0145"/></geometry></collision>
    <collision><origin xyz="-0.0268 -0.0068 0.0014"/><geometry><sphere radius="0.0154"/></geometry></collision>
    <collision><origin xyz="-0.0265 -0.0066 -0.0014"/><geometry><sphere radius="0.0153"/></geometry></collision>
    <collision><origin xyz="-0.0214 -0.0036 -0.0001"/><geometry><sphere radius="0.0162"/></geometry></collision>
    <collision><origin xyz="-0.0181 -0.0017 0.0002"/><geometry><sphere radius="0.0165"/></geometry></collision>
    <collision><origin xyz="-0.0137 0.0004 0.0001"/><geometry><sphere radius="0.0168"/></geometry></collision>
    <collision><origin xyz="-0.0115 0.0047 0.0019"/><geometry><sphere radius="0.0148"/></geometry></collision>
    <collision><origin xyz="-0.0108 0.0109 -0.0061"/><geometry><sphere radius="0.0097"/></geometry></collision>
    <collision><origin xyz="-0.0041 0.0005 -0.0038"/><geometry><sphere radius="0.0130"/></geometry></collision>
    <collision><origin xyz="-0.0035 0.0002 0.0049"/><geometry><sphere radius="0.0123"/></geometry></collision>
  </link>

  <joint name="left_finger_tip_joint" type="fixed">
    <parent link="left_finger_prox_link"/>
    <child link="left_finger_dist_link"/>
    <origin xyz="-0.045636 -0.020423 0" rpy="0 0 0.1"/>
  </joint>

  <link name="left_finger_dist_link">
    <inertial>
      <mass value="0.011"/>
      <inertia ixx="0.000005" iyy="0.000005" izz="0.000005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="-0.02 0 0" rpy="0 0 0"/><geometry><box size="0.04 0.009 0.016"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="-0.0399 -0.0067 -0.0041"/><geometry><sphere radius="0.0070"/></geometry></collision>
    <collision><origin xyz="-0.0393 -0.0066 0.0043"/><geometry><sphere radius="0.0072"/></geometry></collision>
    <collision><origin xyz="-0.0341 -0.0051 -0.0059"/><geometry><sphere radius="0.0083"/></geometry></collision>
    <collision><origin xyz="-0.0314 -0.0045 0.0062"/><geometry><sphere radius="0.0087"/></geometry></collision>
    <collision><origin xyz="-0.0260 -0.0031 -0.0057"/><geometry><sphere radius="0.0094"/></geometry></collision>
    <collision><origin xyz="-0.0232 -0.0019 0.0060"/><geometry><sphere radius="0.0092"/></geometry></collision>
    <collision><origin xyz="-0.0156 -0.0005 -0.0047"/><geometry><sphere radius="0.0106"/></geometry></collision>
    <collision><origin xyz="-0.0152 -0.0005 0.0037"/><geometry><sphere radius="0.0108"/></geometry></collision>
    <collision><origin xyz="-0.0077 0.0010 0.0040"/><geometry><sphere radius="0.0114"/></geometry></collision>
    <collision><origin xyz="-0.0073 0.0050 -0.0073"/><geometry><sphere radius="0.0081"/></geometry></collision>
    <collision><origin xyz="-0.0073 0.0009 -0.0045"/><geometry><sphere radius="0.0111"/></geometry></collision>
    <collision><origin xyz="-0.0050 0.0032 0.0072"/><geometry><sphere radius="0.0083"/></geometry></collision>
  </link>

  <joint name="tool_frame_joint" type="fixed">
    <parent link="gripper_base_link"/>
    <child link="tool_frame"/>
    <origin xyz="0 0 0.130" rpy="0 0 1.5708"/>
  </joint>

  <link name="tool_frame"/>

  <joint name="end_effector_joint" type="fixed">
    <parent link="gripper_base_link"/>
    <child link="end_effector_link"/>
  </joint>

  <link name="end_effector_link"/>
</robot>
