<?xml version="1.0" encoding="UTF-8"?>
<!-- For the nodes that take only small messages. Over Fast DDS's shared memory, a subscriber that hangs can block
     its publishers for a second, and among them are those that stop the arm. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="apg_ros" is_default_profile="true">
    <rtps>
      <builtinTransports>UDPv4</builtinTransports>
      <!-- With ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST, ROS adds shared memory regardless. This keeps it unadvertised. -->
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
    </rtps>
  </participant>
</profiles>
