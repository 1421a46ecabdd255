import java.io.FileOutputStream;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/** HDFS and YARN on loopback. Writes the clients' settings to the file that is named, and runs until killed. */
public class Hadoop {
    public static void main(String[] arguments) throws Exception {
        Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        Configuration conf = new YarnConfiguration();
        for (String service : new String[] {"resourcemanager", "nodemanager"}) {
            conf.set("yarn." + service + ".bind-host", "127.0.0.1");
            conf.set("yarn." + service + ".hostname", "localhost");
        }
        conf.set("yarn.nodemanager.disk-health-checker.enable", "false");
        // Even so, YARN would refuse a large disk that is over 90% full.
        conf.set("yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", "100");
        conf.set("yarn.nodemanager.delete.debug-delay-sec", "3600");
        conf.set("yarn.scheduler.minimum-allocation-mb", "256");
        conf.set("yarn.scheduler.capacity.root.queues", "default");
        conf.set("yarn.scheduler.capacity.root.default.capacity", "100");
        conf.set("yarn.scheduler.capacity.maximum-am-resource-percent", "1");
        MiniDFSCluster hdfs = new MiniDFSCluster.Builder(conf).build();
        MiniYARNCluster yarn = new MiniYARNCluster("yarn", 1, 1, 1);
        yarn.init(conf);
        yarn.start();
        yarn.waitForNodeManagersToConnect(60_000);

        Configuration client = new Configuration(false);
        client.set("fs.defaultFS", hdfs.getURI().toString());
        client.set("dfs.replication", "1");
        for (Map.Entry<String, String> entry : yarn.getConfig()) {
            if (entry.getKey().matches("yarn\\.resourcemanager\\..*address")) {
                client.set(entry.getKey(), yarn.getConfig().get(entry.getKey()));
            }
        }
        try (FileOutputStream file = new FileOutputStream(arguments[0])) {
            client.writeXml(file);
        }
        System.out.println("ready " + hdfs.getURI());
        Thread.currentThread().join();
    }
}
