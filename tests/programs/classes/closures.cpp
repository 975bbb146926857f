// Lambdas, pointers to members and operator overloading.
struct Account {
  u32 balance, limit;
  u32 deposit(u32 x) { return balance += x; }
  virtual u32 withdraw(u32 x) { return balance -= x % (limit | 1); }
};

NOINLINE u32 invoke(Account &account, u32 (Account::*method)(u32), u32 Account::*field, u32 x) {
  account.*field ^= 0x10;
  return (account.*method)(x);
}

template <class Function> NOINLINE u32 repeat(Function function, u32 count) {
  u32 last = 0;
  while (count--)
    last = function(last);
  return last;
}

enum class Colour : u8 { red = 1, green = 200, blue };
NOINLINE Colour operator++(Colour &c) {
  return c = c == Colour::red ? Colour::green : c == Colour::green ? Colour::blue : Colour::red;
}

void program(Test &t) {
  Account account;
  account.balance = t.word(), account.limit = t.word();
  Colour colour = Colour::red;
  for (int i = 0; i < 12; ++i) {
    u32 x = t.word();
    t.put(invoke(account, x & 1 ? &Account::deposit : &Account::withdraw, x & 2 ? &Account::limit : &Account::balance, x));
    u64 wide = t.wide();
    u8 narrow = x;
    auto step = [wide, narrow, &x, calls = 0u](auto last) mutable { return (x += ++calls) + last * narrow + (wide >> 20); };
    t.put(repeat(step, i));
    t.put(x);
    t.put(++colour);
  }
}
