#pragma once

#include <compare>
#include <cstdint>
#include <initializer_list>

namespace advisor {

// Some of an enum's values, of which there may be 32.
template <class Enum> class EnumSet {
public:
  using Member = Enum;

  constexpr EnumSet() = default;
  constexpr EnumSet(std::initializer_list<Enum> members) {
    for (const Enum member : members) {
      insert(member);
    }
  }

  constexpr void insert(Enum member) { bits_ |= bit_of(member); }
  constexpr void insert(EnumSet others) { bits_ |= others.bits_; }
  [[nodiscard]] constexpr bool contains(Enum member) const { return (bits_ & bit_of(member)) != 0; }
  [[nodiscard]] constexpr bool meets(EnumSet others) const { return (bits_ & others.bits_) != 0; }
  [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }

  auto operator<=>(const EnumSet&) const = default;

private:
  static constexpr std::uint32_t bit_of(Enum member) { return 1U << static_cast<unsigned>(member); }

  std::uint32_t bits_ = 0;
};

} // namespace advisor
