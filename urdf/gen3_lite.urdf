<?xml version="1.0"?>
<!--
  A Kinova Gen3 Lite with its gripper open, in primitive shapes.

  Joint origins, position limits, efforts and inertias are the figures of Kinova's description (ros2_kortex).
  Speed and acceleration limits are those measured on a real arm, which is slower than that description says.
  The collision spheres come from tools/fit_spheres.py: they cover the convex hulls of Kinova's meshes.
-->
<robot name="gen3_lite">
  <material name="shell"><color rgba="0.82 0.83 0.84 1"/></material>

  <!-- What URDF has no words for. The first two links stand on the table, and cannot hit it. -->
  <apg_ros links_on_table="2">
    <!-- No other links can touch, and the last pair only if something is held. -->
    <can_touch link="base_link" others="forearm_link lower_wrist_link upper_wrist_link gripper_base_link"/>
    <can_touch link="shoulder_link" others="lower_wrist_link upper_wrist_link gripper_base_link"/>
    <can_touch link="arm_link" others="upper_wrist_link gripper_base_link"/>
    <can_touch link="forearm_link" others="gripper_base_link"/>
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
    <visual><origin xyz="0 0 0.064" rpy="0 0 0"/><geometry><cylinder radius="0.044" length="0.128"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.0215 -0.0026 0.1087"/><geometry><sphere radius="0.0308"/></geometry></collision>
    <collision><origin xyz="-0.0171 0.0021 0.0243"/><geometry><sphere radius="0.0353"/></geometry></collision>
    <collision><origin xyz="-0.0134 0.0180 0.0160"/><geometry><sphere radius="0.0290"/></geometry></collision>
    <collision><origin xyz="-0.0120 0.0140 0.1057"/><geometry><sphere radius="0.0348"/></geometry></collision>
    <collision><origin xyz="-0.0101 -0.0098 0.0261"/><geometry><sphere radius="0.0384"/></geometry></collision>
    <collision><origin xyz="-0.0063 -0.0120 0.1026"/><geometry><sphere radius="0.0384"/></geometry></collision>
    <collision><origin xyz="-0.0013 0.0285 0.1170"/><geometry><sphere radius="0.0239"/></geometry></collision>
    <collision><origin xyz="-0.0002 0.0019 0.0628"/><geometry><sphere radius="0.0505"/></geometry></collision>
    <collision><origin xyz="0.0056 -0.0176 0.0206"/><geometry><sphere radius="0.0336"/></geometry></collision>
    <collision><origin xyz="0.0092 0.0042 0.0281"/><geometry><sphere radius="0.0411"/></geometry></collision>
    <collision><origin xyz="0.0120 -0.0230 0.1152"/><geometry><sphere radius="0.0258"/></geometry></collision>
    <collision><origin xyz="0.0125 0.0293 0.0057"/><geometry><sphere radius="0.0187"/></geometry></collision>
    <collision><origin xyz="0.0163 0.0144 0.1083"/><geometry><sphere radius="0.0307"/></geometry></collision>
    <collision><origin xyz="0.0172 -0.0016 0.1052"/><geometry><sphere radius="0.0352"/></geometry></collision>
    <collision><origin xyz="0.0343 -0.0082 0.0073"/><geometry><sphere radius="0.0175"/></geometry></collision>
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
    <visual><origin xyz="0 0 0.055" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.11"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.01 0.115" rpy="1.5708 0 0"/><geometry><cylinder radius="0.038" length="0.08"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.0385 0.0015 0.0052"/><geometry><sphere radius="0.0139"/></geometry></collision>
    <collision><origin xyz="-0.0226 0.0190 0.0132"/><geometry><sphere radius="0.0228"/></geometry></collision>
    <collision><origin xyz="-0.0141 -0.0082 0.1153"/><geometry><sphere radius="0.0369"/></geometry></collision>
    <collision><origin xyz="-0.0112 -0.0166 0.1401"/><geometry><sphere radius="0.0248"/></geometry></collision>
    <collision><origin xyz="-0.0098 -0.0078 0.0294"/><geometry><sphere radius="0.0421"/></geometry></collision>
    <collision><origin xyz="-0.0070 -0.0021 0.0847"/><geometry><sphere radius="0.0450"/></geometry></collision>
    <collision><origin xyz="-0.0009 0.0007 0.0496"/><geometry><sphere radius="0.0494"/></geometry></collision>
    <collision><origin xyz="0.0014 0.0224 0.0181"/><geometry><sphere radius="0.0297"/></geometry></collision>
    <collision><origin xyz="0.0014 -0.0006 0.1178"/><geometry><sphere radius="0.0422"/></geometry></collision>
    <collision><origin xyz="0.0028 -0.0214 0.0163"/><geometry><sphere radius="0.0290"/></geometry></collision>
    <collision><origin xyz="0.0068 -0.0055 0.1253"/><geometry><sphere radius="0.0391"/></geometry></collision>
    <collision><origin xyz="0.0082 -0.0038 0.0848"/><geometry><sphere radius="0.0435"/></geometry></collision>
    <collision><origin xyz="0.0192 0.0124 0.0174"/><geometry><sphere radius="0.0295"/></geometry></collision>
    <collision><origin xyz="0.0193 -0.0116 0.0192"/><geometry><sphere radius="0.0314"/></geometry></collision>
    <collision><origin xyz="0.0312 -0.0231 0.1149"/><geometry><sphere radius="0.0209"/></geometry></collision>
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
    <visual><origin xyz="0 0 0.035" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.07"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.14 0.05" rpy="1.5708 0 0"/><geometry><cylinder radius="0.03" length="0.28"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.28 0.04" rpy="0 0 0"/><geometry><cylinder radius="0.036" length="0.08"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.0322 0.2836 0.0100"/><geometry><sphere radius="0.0191"/></geometry></collision>
    <collision><origin xyz="-0.0289 0.1545 0.0110"/><geometry><sphere radius="0.0226"/></geometry></collision>
    <collision><origin xyz="-0.0271 0.1858 0.0163"/><geometry><sphere radius="0.0244"/></geometry></collision>
    <collision><origin xyz="-0.0267 0.2129 0.0125"/><geometry><sphere radius="0.0242"/></geometry></collision>
    <collision><origin xyz="-0.0249 0.0276 0.0139"/><geometry><sphere radius="0.0256"/></geometry></collision>
    <collision><origin xyz="-0.0229 0.0711 0.0164"/><geometry><sphere radius="0.0282"/></geometry></collision>
    <collision><origin xyz="-0.0205 0.1140 0.0171"/><geometry><sphere radius="0.0289"/></geometry></collision>
    <collision><origin xyz="-0.0197 0.2420 0.0213"/><geometry><sphere radius="0.0318"/></geometry></collision>
    <collision><origin xyz="-0.0197 0.3016 0.0130"/><geometry><sphere radius="0.0220"/></geometry></collision>
    <collision><origin xyz="-0.0182 0.0048 0.0220"/><geometry><sphere radius="0.0333"/></geometry></collision>
    <collision><origin xyz="-0.0181 0.2681 0.0232"/><geometry><sphere radius="0.0334"/></geometry></collision>
    <collision><origin xyz="-0.0170 0.0989 0.0226"/><geometry><sphere radius="0.0344"/></geometry></collision>
    <collision><origin xyz="-0.0149 0.0893 0.0337"/><geometry><sphere radius="0.0317"/></geometry></collision>
    <collision><origin xyz="-0.0148 -0.0102 0.0201"/><geometry><sphere radius="0.0318"/></geometry></collision>
    <collision><origin xyz="-0.0131 0.1368 0.0273"/><geometry><sphere radius="0.0383"/></geometry></collision>
    <collision><origin xyz="-0.0129 0.1851 0.0261"/><geometry><sphere radius="0.0379"/></geometry></collision>
    <collision><origin xyz="-0.0128 0.0458 0.0267"/><geometry><sphere radius="0.0383"/></geometry></collision>
    <collision><origin xyz="-0.0127 0.2321 0.0265"/><geometry><sphere radius="0.0383"/></geometry></collision>
    <collision><origin xyz="-0.0060 -0.0248 0.0127"/><geometry><sphere radius="0.0244"/></geometry></collision>
    <collision><origin xyz="-0.0019 0.2894 0.0251"/><geometry><sphere radius="0.0369"/></geometry></collision>
    <collision><origin xyz="0.0043 0.3079 0.0115"/><geometry><sphere radius="0.0231"/></geometry></collision>
    <collision><origin xyz="0.0069 -0.0102 0.0252"/><geometry><sphere radius="0.0365"/></geometry></collision>
    <collision><origin xyz="0.0108 0.1550 0.0295"/><geometry><sphere radius="0.0370"/></geometry></collision>
    <collision><origin xyz="0.0121 0.1102 0.0275"/><geometry><sphere radius="0.0384"/></geometry></collision>
    <collision><origin xyz="0.0129 0.0621 0.0270"/><geometry><sphere radius="0.0383"/></geometry></collision>
    <collision><origin xyz="0.0136 0.0231 0.0263"/><geometry><sphere radius="0.0374"/></geometry></collision>
    <collision><origin xyz="0.0138 0.2063 0.0264"/><geometry><sphere radius="0.0377"/></geometry></collision>
    <collision><origin xyz="0.0140 0.2528 0.0259"/><geometry><sphere radius="0.0375"/></geometry></collision>
    <collision><origin xyz="0.0141 -0.0210 0.0166"/><geometry><sphere radius="0.0259"/></geometry></collision>
    <collision><origin xyz="0.0174 0.2745 0.0220"/><geometry><sphere radius="0.0337"/></geometry></collision>
    <collision><origin xyz="0.0180 -0.0014 0.0220"/><geometry><sphere radius="0.0332"/></geometry></collision>
    <collision><origin xyz="0.0194 0.1855 0.0212"/><geometry><sphere radius="0.0321"/></geometry></collision>
    <collision><origin xyz="0.0197 0.0823 0.0186"/><geometry><sphere radius="0.0303"/></geometry></collision>
    <collision><origin xyz="0.0198 0.2954 0.0139"/><geometry><sphere radius="0.0256"/></geometry></collision>
    <collision><origin xyz="0.0240 0.0436 0.0165"/><geometry><sphere radius="0.0275"/></geometry></collision>
    <collision><origin xyz="0.0295 0.1617 0.0104"/><geometry><sphere radius="0.0220"/></geometry></collision>
    <collision><origin xyz="0.0306 0.1303 0.0076"/><geometry><sphere radius="0.0194"/></geometry></collision>
    <collision><origin xyz="0.0336 0.0190 0.0071"/><geometry><sphere radius="0.0179"/></geometry></collision>
    <collision><origin xyz="0.0345 0.0988 0.0061"/><geometry><sphere radius="0.0170"/></geometry></collision>
    <collision><origin xyz="0.0346 0.2299 0.0059"/><geometry><sphere radius="0.0169"/></geometry></collision>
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
    <visual><origin xyz="0 0 0.02" rpy="0 0 0"/><geometry><cylinder radius="0.035" length="0.04"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.07 0.02" rpy="1.5708 0 0"/><geometry><cylinder radius="0.028" length="0.14"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.0170 0.0112 0.0167"/><geometry><sphere radius="0.0292"/></geometry></collision>
    <collision><origin xyz="-0.0151 -0.0206 0.0224"/><geometry><sphere radius="0.0352"/></geometry></collision>
    <collision><origin xyz="-0.0149 -0.0024 0.0243"/><geometry><sphere radius="0.0358"/></geometry></collision>
    <collision><origin xyz="-0.0119 -0.1185 0.0234"/><geometry><sphere radius="0.0323"/></geometry></collision>
    <collision><origin xyz="-0.0112 -0.1211 0.0100"/><geometry><sphere radius="0.0297"/></geometry></collision>
    <collision><origin xyz="-0.0084 -0.0529 0.0222"/><geometry><sphere radius="0.0398"/></geometry></collision>
    <collision><origin xyz="-0.0064 -0.1334 0.0467"/><geometry><sphere radius="0.0171"/></geometry></collision>
    <collision><origin xyz="-0.0034 0.0154 0.0219"/><geometry><sphere radius="0.0340"/></geometry></collision>
    <collision><origin xyz="-0.0005 -0.0779 0.0236"/><geometry><sphere radius="0.0417"/></geometry></collision>
    <collision><origin xyz="0.0011 -0.1073 0.0225"/><geometry><sphere radius="0.0420"/></geometry></collision>
    <collision><origin xyz="0.0042 -0.1249 0.0022"/><geometry><sphere radius="0.0251"/></geometry></collision>
    <collision><origin xyz="0.0106 -0.1197 0.0289"/><geometry><sphere radius="0.0310"/></geometry></collision>
    <collision><origin xyz="0.0108 -0.0372 0.0228"/><geometry><sphere radius="0.0386"/></geometry></collision>
    <collision><origin xyz="0.0131 0.0195 0.0138"/><geometry><sphere radius="0.0257"/></geometry></collision>
    <collision><origin xyz="0.0136 0.0038 0.0230"/><geometry><sphere radius="0.0356"/></geometry></collision>
    <collision><origin xyz="0.0138 -0.0095 0.0219"/><geometry><sphere radius="0.0360"/></geometry></collision>
    <collision><origin xyz="0.0203 -0.1263 0.0137"/><geometry><sphere radius="0.0234"/></geometry></collision>
    <collision><origin xyz="0.0234 -0.0710 0.0045"/><geometry><sphere radius="0.0205"/></geometry></collision>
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
    <visual><origin xyz="0 0 0.05" rpy="0 0 0"/><geometry><cylinder radius="0.031" length="0.1"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.003 0 0.105" rpy="0 1.5708 0"/><geometry><cylinder radius="0.032" length="0.063"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.0179 -0.0131 0.0109"/><geometry><sphere radius="0.0204"/></geometry></collision>
    <collision><origin xyz="-0.0166 0.0043 0.0161"/><geometry><sphere radius="0.0254"/></geometry></collision>
    <collision><origin xyz="-0.0154 -0.0249 0.0027"/><geometry><sphere radius="0.0125"/></geometry></collision>
    <collision><origin xyz="-0.0114 0.0216 0.0091"/><geometry><sphere radius="0.0182"/></geometry></collision>
    <collision><origin xyz="0.0002 0.0002 0.1114"/><geometry><sphere radius="0.0344"/></geometry></collision>
    <collision><origin xyz="0.0004 0.0010 0.0450"/><geometry><sphere radius="0.0409"/></geometry></collision>
    <collision><origin xyz="0.0013 0.0036 0.0764"/><geometry><sphere radius="0.0389"/></geometry></collision>
    <collision><origin xyz="0.0024 -0.0147 0.0191"/><geometry><sphere radius="0.0281"/></geometry></collision>
    <collision><origin xyz="0.0051 0.0141 0.0182"/><geometry><sphere radius="0.0279"/></geometry></collision>
    <collision><origin xyz="0.0057 -0.0094 0.0719"/><geometry><sphere radius="0.0333"/></geometry></collision>
    <collision><origin xyz="0.0068 -0.0093 0.0866"/><geometry><sphere radius="0.0330"/></geometry></collision>
    <collision><origin xyz="0.0106 -0.0088 0.0209"/><geometry><sphere radius="0.0306"/></geometry></collision>
    <collision><origin xyz="0.0129 0.0167 0.1028"/><geometry><sphere radius="0.0260"/></geometry></collision>
    <collision><origin xyz="0.0138 0.0157 0.1189"/><geometry><sphere radius="0.0215"/></geometry></collision>
    <collision><origin xyz="0.0142 -0.0104 0.1191"/><geometry><sphere radius="0.0246"/></geometry></collision>
    <collision><origin xyz="0.0171 0.0196 0.0740"/><geometry><sphere radius="0.0227"/></geometry></collision>
    <collision><origin xyz="0.0202 0.0054 0.0117"/><geometry><sphere radius="0.0214"/></geometry></collision>
    <collision><origin xyz="0.0213 -0.0256 0.1093"/><geometry><sphere radius="0.0167"/></geometry></collision>
    <collision><origin xyz="0.0217 0.0062 0.1279"/><geometry><sphere radius="0.0168"/></geometry></collision>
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
    <visual><origin xyz="0 0 0.02" rpy="0 0 0"/><geometry><cylinder radius="0.03" length="0.04"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.06 0 0.0285" rpy="0 1.5708 0"/><geometry><cylinder radius="0.03" length="0.12"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.1267 0.0183 0.0285"/><geometry><sphere radius="0.0208"/></geometry></collision>
    <collision><origin xyz="-0.1208 0.0084 0.0188"/><geometry><sphere radius="0.0266"/></geometry></collision>
    <collision><origin xyz="-0.1203 -0.0136 0.0347"/><geometry><sphere radius="0.0253"/></geometry></collision>
    <collision><origin xyz="-0.1178 0.0015 0.0392"/><geometry><sphere radius="0.0297"/></geometry></collision>
    <collision><origin xyz="-0.1162 -0.0059 0.0203"/><geometry><sphere radius="0.0307"/></geometry></collision>
    <collision><origin xyz="-0.0924 -0.0000 0.0280"/><geometry><sphere radius="0.0419"/></geometry></collision>
    <collision><origin xyz="-0.0584 -0.0006 0.0264"/><geometry><sphere radius="0.0392"/></geometry></collision>
    <collision><origin xyz="-0.0465 0.0003 0.0276"/><geometry><sphere radius="0.0400"/></geometry></collision>
    <collision><origin xyz="-0.0276 -0.0129 0.0204"/><geometry><sphere radius="0.0298"/></geometry></collision>
    <collision><origin xyz="-0.0266 0.0042 0.0269"/><geometry><sphere radius="0.0383"/></geometry></collision>
    <collision><origin xyz="-0.0252 0.0156 0.0160"/><geometry><sphere radius="0.0271"/></geometry></collision>
    <collision><origin xyz="-0.0018 -0.0154 0.0168"/><geometry><sphere radius="0.0273"/></geometry></collision>
    <collision><origin xyz="-0.0004 -0.0014 0.0270"/><geometry><sphere radius="0.0363"/></geometry></collision>
    <collision><origin xyz="0.0003 0.0207 0.0129"/><geometry><sphere radius="0.0220"/></geometry></collision>
    <collision><origin xyz="0.0176 0.0006 0.0149"/><geometry><sphere radius="0.0249"/></geometry></collision>
    <collision><origin xyz="0.0189 0.0213 0.0043"/><geometry><sphere radius="0.0141"/></geometry></collision>
    <collision><origin xyz="0.0196 -0.0203 0.0026"/><geometry><sphere radius="0.0124"/></geometry></collision>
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
      <mass value="0.198"/>
      <inertia ixx="0.000400" iyy="0.000260" izz="0.000240" ixy="0.000000" ixz="0.000000" iyz="0.000000"/>
    </inertial>
    <visual><origin xyz="0 0 0.038" rpy="0 0 0"/><geometry><cylinder radius="0.028" length="0.076"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.054 0.104" rpy="-0.6 0 0"/><geometry><cylinder radius="0.009" length="0.09"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.054 0.104" rpy="0.6 0 0"/><geometry><cylinder radius="0.009" length="0.09"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.0262 0.0042 0.0050"/><geometry><sphere radius="0.0137"/></geometry></collision>
    <collision><origin xyz="-0.0204 -0.0112 0.0074"/><geometry><sphere radius="0.0161"/></geometry></collision>
    <collision><origin xyz="-0.0171 0.0113 0.0117"/><geometry><sphere radius="0.0204"/></geometry></collision>
    <collision><origin xyz="-0.0100 0.0626 0.1167"/><geometry><sphere radius="0.0105"/></geometry></collision>
    <collision><origin xyz="-0.0077 0.0801 0.1430"/><geometry><sphere radius="0.0115"/></geometry></collision>
    <collision><origin xyz="-0.0060 -0.0787 0.1378"/><geometry><sphere radius="0.0127"/></geometry></collision>
    <collision><origin xyz="-0.0057 -0.0722 0.1266"/><geometry><sphere radius="0.0132"/></geometry></collision>
    <collision><origin xyz="-0.0036 -0.0174 0.0185"/><geometry><sphere radius="0.0272"/></geometry></collision>
    <collision><origin xyz="-0.0025 0.0532 0.0997"/><geometry><sphere radius="0.0181"/></geometry></collision>
    <collision><origin xyz="-0.0018 0.0161 0.0215"/><geometry><sphere radius="0.0295"/></geometry></collision>
    <collision><origin xyz="-0.0016 -0.0631 0.1175"/><geometry><sphere radius="0.0166"/></geometry></collision>
    <collision><origin xyz="-0.0015 0.0706 0.1285"/><geometry><sphere radius="0.0146"/></geometry></collision>
    <collision><origin xyz="-0.0014 -0.0173 0.0556"/><geometry><sphere radius="0.0309"/></geometry></collision>
    <collision><origin xyz="-0.0012 0.0464 0.0851"/><geometry><sphere radius="0.0195"/></geometry></collision>
    <collision><origin xyz="-0.0005 -0.0529 0.0996"/><geometry><sphere radius="0.0185"/></geometry></collision>
    <collision><origin xyz="0.0001 -0.0433 0.0779"/><geometry><sphere radius="0.0201"/></geometry></collision>
    <collision><origin xyz="0.0002 0.0434 0.0778"/><geometry><sphere radius="0.0200"/></geometry></collision>
    <collision><origin xyz="0.0003 -0.0459 0.0893"/><geometry><sphere radius="0.0180"/></geometry></collision>
    <collision><origin xyz="0.0007 0.0112 0.0513"/><geometry><sphere radius="0.0346"/></geometry></collision>
    <collision><origin xyz="0.0010 0.0631 0.1180"/><geometry><sphere radius="0.0162"/></geometry></collision>
    <collision><origin xyz="0.0012 -0.0041 0.0291"/><geometry><sphere radius="0.0379"/></geometry></collision>
    <collision><origin xyz="0.0024 -0.0820 0.1427"/><geometry><sphere radius="0.0116"/></geometry></collision>
    <collision><origin xyz="0.0024 0.0208 0.0583"/><geometry><sphere radius="0.0282"/></geometry></collision>
    <collision><origin xyz="0.0031 0.0537 0.1031"/><geometry><sphere radius="0.0173"/></geometry></collision>
    <collision><origin xyz="0.0038 -0.0717 0.1303"/><geometry><sphere radius="0.0142"/></geometry></collision>
    <collision><origin xyz="0.0057 0.0783 0.1379"/><geometry><sphere radius="0.0131"/></geometry></collision>
    <collision><origin xyz="0.0075 -0.0624 0.1135"/><geometry><sphere radius="0.0130"/></geometry></collision>
    <collision><origin xyz="0.0076 0.0706 0.1232"/><geometry><sphere radius="0.0128"/></geometry></collision>
    <collision><origin xyz="0.0104 -0.0223 0.0085"/><geometry><sphere radius="0.0173"/></geometry></collision>
    <collision><origin xyz="0.0139 0.0171 0.0130"/><geometry><sphere radius="0.0205"/></geometry></collision>
    <collision><origin xyz="0.0208 0.0063 0.0120"/><geometry><sphere radius="0.0200"/></geometry></collision>
    <collision><origin xyz="0.0245 -0.0112 0.0076"/><geometry><sphere radius="0.0147"/></geometry></collision>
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
