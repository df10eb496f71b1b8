<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's profile for our nodes. Over shared memory, a node that joins or hangs blocks all that its peers send,
     for a third of a second or more. Over UDP it cannot. Keep localhost.xml in step with this. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <!-- Room for a point cloud. Linux grants at most net.core.rmem_max. -->
      <receiveBufferSize>16777216</receiveBufferSize>
      <!-- A viewer on a slow link must not hold a node up either. -->
      <non_blocking_send>true</non_blocking_send>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="apg_ros" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports><transport_id>udp</transport_id></userTransports>
      <!-- Where ROS adds shared memory regardless, this keeps it unadvertised. -->
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
      <builtin>
        <!-- Peers forget a node that was killed after 2 s, in place of 20. -->
        <discovery_config>
          <leaseDuration><sec>2</sec></leaseDuration>
          <leaseAnnouncement><sec>0</sec><nanosec>400000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
