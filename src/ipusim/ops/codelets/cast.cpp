// Conversions between element types.
#include "common.hpp"

namespace ipusim::ops {

template <typename From, typename To> class Cast : public MultiVertex {
public:
  In<From> in;
  Out<To> out;

  void compute(unsigned worker) {
    const Share share = shareOf<perWord<To>>(out.size(), worker);
    const From *from = &in[0] + share.begin;
    generate(&out[0], share, [&] {
      // Through int, a float that is out of a narrow integer's range wraps, where C++ leaves it undefined.
      if constexpr (std::is_integral<To>::value && sizeof(To) < 4 && !std::is_same<To, bool>::value)
        return To(int(*from++));
      else
        return To(*from++);
    });
  }
};

#define CASTS_FROM(From)                                                                                     \
  template class Cast<From, bool>;                                                                           \
  template class Cast<From, unsigned char>;                                                                  \
  template class Cast<From, unsigned short>;                                                                 \
  template class Cast<From, unsigned>;                                                                       \
  template class Cast<From, int>;                                                                            \
  template class Cast<From, half>;                                                                           \
  template class Cast<From, float>;
CASTS_FROM(signed char)
CASTS_FROM(unsigned char)
CASTS_FROM(short)
CASTS_FROM(unsigned short)
CASTS_FROM(int)
CASTS_FROM(unsigned)
CASTS_FROM(half)
CASTS_FROM(float)

} // namespace ipusim::ops
