// The probes of a checked kernel. A line of 0 stands for the last one that cc_check_at gave.
extern "C" {
void cc_check_at(unsigned line);
long cc_check_last_line();
void cc_check_enter(unsigned line);
void cc_check_leave();
void cc_check_return_early();
void cc_check_raise();
void cc_check_fence(int scope);
void cc_check_out_of_bounds(const void* data, long index, long axis, long extent);
void cc_check_read(unsigned line, const void* place, size_t bytes);
void cc_check_copy(unsigned line, const void* place, size_t bytes);
void cc_check_write(unsigned line, const void* place, size_t bytes);
void cc_check_has_value(unsigned line, const void* place, size_t bytes);
void cc_check_atomic(unsigned line, const void* place, size_t bytes, bool uses_old_value);
void cc_check_volatile(unsigned line, const void* place, size_t bytes);
void cc_check_lend(const void* place);
void cc_check_array(unsigned label, int kind, const void* data, long itemsize, const long* words, int ndim);
}

template <class... Words> void cc_check_declare(unsigned label, int kind, const void* data, long itemsize, Words... shape_and_strides) {
  const long words[] = {long(shape_and_strides)..., 0};
  cc_check_array(label, kind, data, itemsize, words, sizeof...(Words) / 2);
}
