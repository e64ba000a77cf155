<project xmlns="http://maven.apache.org/POM/4.0.0">
  <!-- Only a list of jars to fetch. They stay in Maven's own cache. -->
  <modelVersion>4.0.0</modelVersion>
  <groupId>purgatory-lab</groupId>
  <artifactId>conformance</artifactId>
  <version>0</version>
  <properties>
    <kafka.version>4.4.0</kafka.version>
    <log4j.version>2.24.3</log4j.version>
  </properties>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>${kafka.version}</version></dependency>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-tools</artifactId><version>${kafka.version}</version></dependency>
    <dependency><groupId>org.apache.logging.log4j</groupId><artifactId>log4j-slf4j-impl</artifactId><version>${log4j.version}</version></dependency>
    <dependency><groupId>org.apache.logging.log4j</groupId><artifactId>log4j-core</artifactId><version>${log4j.version}</version></dependency>
    <dependency><groupId>io.prometheus.jmx</groupId><artifactId>jmx_prometheus_javaagent</artifactId><version>1.0.1</version></dependency>
  </dependencies>
</project>
