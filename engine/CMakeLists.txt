find_library(CCTZ cctz REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(pugixml REQUIRED)
find_package(Snappy REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(MYSQL REQUIRED IMPORTED_TARGET mysqlclient)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
# re2.pc asks for C++11.
set_property(TARGET PkgConfig::RE2 PROPERTY INTERFACE_COMPILE_OPTIONS "")

# These are the layers, from the bottom up. docs/architecture.md says what each is for.
headroom_layer(base LIBRARIES fmt::fmt ${CCTZ})
headroom_layer(sizing USES base)
headroom_layer(memory USES sizing)
headroom_layer(governor USES sizing LIBRARIES Threads::Threads)
headroom_layer(storage USES memory
  LIBRARIES CURL::libcurl nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::RE2
            PkgConfig::XXHASH PkgConfig::ZSTD pugixml::pugixml Snappy::snappy spdlog::spdlog
            ZLIB::ZLIB)
headroom_layer(sql USES memory
  LIBRARIES CURL::libcurl nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::MYSQL
            PkgConfig::RE2 spdlog::spdlog)
headroom_layer(rows USES sql storage)
headroom_layer(dumpfile USES rows)
headroom_layer(source USES dumpfile)
headroom_layer(binlog USES dumpfile)
headroom_layer(mask USES rows)
headroom_layer(runtime USES governor sql storage)
headroom_layer(analyze USES runtime)
headroom_layer(extract USES mask runtime source)
headroom_layer(load/plan USES source)
headroom_layer(load USES analyze load/plan)
headroom_layer(series USES binlog load)
headroom_layer(replay USES binlog load)
headroom_layer(verify USES extract load)
headroom_layer(run USES replay series verify)
