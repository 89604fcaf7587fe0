import com.linecorp.armeria.server.Server;
import com.linecorp.armeria.server.ServerPort;
import io.unitycatalog.server.UnityCatalogServer;
import io.unitycatalog.server.security.SecurityContext;
import java.lang.reflect.Field;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/**
 * Serves Unity Catalog on a port, and writes a token to USER.token for each further argument. Its own launcher cannot
 * be told to listen on loopback alone, and leaves users' tokens to an outside identity provider.
 */
class Unity {
  public static void main(String[] arguments) throws Exception {
    int port = Integer.parseInt(arguments[0]);
    var unity = UnityCatalogServer.builder().port(port).build();
    var server = (Server) field(UnityCatalogServer.class, "server").get(unity);
    for (ServerPort listener : server.config().ports()) {
      field(ServerPort.class, "localAddress").set(listener, new InetSocketAddress("127.0.0.1", port));
    }
    var security = (SecurityContext) field(UnityCatalogServer.class, "securityContext").get(unity);
    for (int i = 1; i < arguments.length; i++) {
      String token = security.createAccessToken(arguments[i], Duration.ofHours(1));
      Files.writeString(Path.of(arguments[i] + ".token"), token);
    }
    unity.start();
  }

  static Field field(Class<?> owner, String name) throws Exception {
    Field field = owner.getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }
}
