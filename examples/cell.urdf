<?xml version="1.0"?>
<!-- What stands on the table in cell.yaml. Each link with a shape is an obstacle of that name. -->
<robot name="cell">
  <link name="base_link"/>
  <link name="cup">
    <collision>
      <origin xyz="0 0 0.06"/>
      <geometry><cylinder radius="0.025" length="0.12"/></geometry>
    </collision>
  </link>
  <link name="divider">
    <collision>
      <origin xyz="0 0 0.1"/>
      <geometry><box size="0.25 0.02 0.2"/></geometry>
    </collision>
  </link>
  <joint name="cup_on_table" type="fixed">
    <parent link="base_link"/>
    <child link="cup"/>
    <origin xyz="0.3 -0.42 0"/>
  </joint>
  <joint name="divider_on_table" type="fixed">
    <parent link="base_link"/>
    <child link="divider"/>
    <origin xyz="0.53 0 0"/>
  </joint>
</robot>
