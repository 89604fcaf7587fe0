package io.unitycatalog.spark;

import org.apache.spark.sql.connector.catalog.DelegatingCatalogExtension;
import org.apache.spark.sql.delta.catalog.DeltaCatalog;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * Stands in for Unity Catalog's Spark connector, which not every mirror of Maven Central has. Delta has its own client
 * that loads, creates and commits to managed tables, and uses it in a catalog that has this class's name.
 */
public class UCSingleCatalog extends DeltaCatalog {
  @Override
  public void initialize(String name, CaseInsensitiveStringMap options) {
    setDelegateCatalog(new OnlyName(name));
    super.initialize(name, options);
  }

  static class OnlyName extends DelegatingCatalogExtension {
    private final String name;

    OnlyName(String name) {
      this.name = name;
    }

    @Override
    public String name() {
      return name;
    }

    @Override
    public String[] defaultNamespace() {
      return new String[0];
    }

    @Override
    public java.util.Set<org.apache.spark.sql.connector.catalog.TableCatalogCapability> capabilities() {
      return java.util.Set.of();
    }
  }
}
