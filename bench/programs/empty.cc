// Linked to Arrow and Parquet, it takes as long as loading them does.
int main() {}
