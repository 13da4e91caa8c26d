extern "C" int cuinferTopK(int count) { return count; }
extern "C" int cuinferGetVersion() { return EDITION; }
#if EDITION == 4
extern "C" int cuinferGroupGemm(int groups) { return groups; }
#endif
