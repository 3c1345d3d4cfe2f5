static int calls;

double next_gain(void) { return ++calls; }
int calls_so_far(void) { return calls; }
