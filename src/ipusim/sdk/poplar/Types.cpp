#include "Types.hpp"

#include <limits>

#include "Text.hpp"

namespace poplar {
namespace {

template <class Host> constexpr core::TypeFacts factsLike(const char *spelling, const char *dtype) {
  return {spelling, dtype, sizeof(Host), std::numeric_limits<Host>::lowest(),
          std::numeric_limits<Host>::max()};
}

// In the order of TypeId, from Bool.
constexpr core::TypeFacts allTypes[] = {
    factsLike<bool>("bool", "bool"),
    factsLike<std::int8_t>("char", "int8"),
    factsLike<std::int8_t>("signed char", "int8"),
    factsLike<std::uint8_t>("unsigned char", "uint8"),
    factsLike<std::int16_t>("short", "int16"),
    factsLike<std::uint16_t>("unsigned short", "uint16"),
    factsLike<std::int32_t>("int", "int32"),
    factsLike<std::uint32_t>("unsigned int", "uint32"),
    factsLike<std::int32_t>("long", "int32"),
    factsLike<std::uint32_t>("unsigned long", "uint32"),
    factsLike<std::int64_t>("long long", "int64"),
    factsLike<std::uint64_t>("unsigned long long", "uint64"),
    {"half", "float16", 2, -65504, 65504},
    factsLike<float>("float", "float32"),
    {"quarter", "uint8", 1, -57344, 57344},
    factsLike<std::uint8_t>("quarter_metadata", "uint8"),
};

constexpr std::uint8_t formatBit = 0x80;
constexpr int scaleMask = 0x3f, scaleSign = 0x20;

} // namespace

Type BOOL(core::TypeId::Bool);
Type CHAR(core::TypeId::Char);
Type SIGNED_CHAR(core::TypeId::SignedChar);
Type UNSIGNED_CHAR(core::TypeId::UnsignedChar);
Type SHORT(core::TypeId::Short);
Type UNSIGNED_SHORT(core::TypeId::UnsignedShort);
Type INT(core::TypeId::Int);
Type UNSIGNED_INT(core::TypeId::UnsignedInt);
Type LONG(core::TypeId::Long);
Type UNSIGNED_LONG(core::TypeId::UnsignedLong);
Type LONGLONG(core::TypeId::LongLong);
Type UNSIGNED_LONGLONG(core::TypeId::UnsignedLongLong);
Type HALF(core::TypeId::Half);
Type FLOAT(core::TypeId::Float);
Type QUARTER(core::TypeId::Quarter);
Type QUARTER_METADATA(core::TypeId::QuarterMetadata);

const core::TypeFacts &core::factsOf(const Type &type) {
  if (type == Type())
    throw type_error("the Type has no value: use one such as poplar::FLOAT");
  return allTypes[static_cast<int>(type.id()) - 1];
}

Type core::typeOfDtype(const std::string &dtype) {
  for (const TypeFacts &facts : allTypes)
    if (facts.dtype == dtype)
      return Type(static_cast<TypeId>(&facts - allTypes + 1));
  return {};
}

StringRef Type::toString() const { return *this == Type() ? "<no type>" : core::factsOf(*this).spelling; }

bool Type::isFloatingPoint() const { return *this == FLOAT || *this == HALF || *this == QUARTER; }

std::ostream &operator<<(std::ostream &out, const Type &type) { return out << type.toString(); }

QuarterMetadata::QuarterMetadata(Format format, int scale)
    : byte((format == Format::F143 ? formatBit : 0) | (scale & scaleMask)) {
  if (scale < -scaleSign || scale >= scaleSign)
    core::fail<poplar_error>("the scale of quarters is from ", -scaleSign, " to ", scaleSign - 1, ", not ",
                             scale);
}

QuarterMetadata::Format QuarterMetadata::getFormat() const {
  return byte & formatBit ? Format::F143 : Format::F152;
}

std::int8_t QuarterMetadata::getScale() const {
  return static_cast<std::int8_t>(((byte & scaleMask) ^ scaleSign) - scaleSign);
}

std::string QuarterMetadata::toString() const { return core::text(*this); }

std::ostream &operator<<(std::ostream &out, const QuarterMetadata &metadata) {
  return out << "{format: " << metadata.getFormat() << ", scale: " << +metadata.getScale() << '}';
}

} // namespace poplar
