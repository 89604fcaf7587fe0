#include "upriver/types.h"

namespace upriver {

const char* LibraryVersion() { return UPRIVER_VERSION; }

}  // namespace upriver
