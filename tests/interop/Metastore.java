import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore.Iface;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.hadoop.hive.thrift.TUGIContainingTransport;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TSaslServerTransport;
import org.apache.thrift.transport.TServerSocket;
import org.apache.thrift.transport.TTransportFactory;

/**
 * Serves Hive's own metastore on two ports: in the plain, and to Kerberos clients only. Hive's launcher does the
 * same, but cannot be told to listen on loopback alone.
 */
class Metastore {
  public static void main(String[] ports) throws Exception {
    var settings = new HiveConf(HiveMetaStore.HMSHandler.class);
    Iface handler = HiveMetaStore.newRetryingHMSHandler("test", settings, false);
    TxnDbUtil.prepDb(settings);
    serve(handler, ports[1], new TSaslServerTransport.Factory("GSSAPI", "hive", "localhost", Map.of(), null));
    serve(handler, ports[0], new TUGIContainingTransport.Factory());
  }

  static void serve(Iface handler, String port, TTransportFactory transport) throws Exception {
    var socket = new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(port)));
    var settings = new TThreadPoolServer.Args(socket).transportFactory(transport);
    new Thread(new TThreadPoolServer(settings.processor(new TUGIBasedProcessor<>(handler)))::serve).start();
  }
}
