//! Rust closures as guards and actions.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};

use defeater_capture::{AgentId, AgentSet, Decimal, Members, Text, Value};

use super::{Formula, Written};
use crate::diagnostic::Site;
use crate::expr::Fault;
use crate::expr::{Operator, sort::Sort};

/// A closure over the values of `reads`, which are beliefs or any other expressions.
///
/// It is called only when all of them are known; otherwise its result is unknown. It must be pure,
/// because the test agent calls it on many values to plan. An `Err` or a panic makes the transition
/// fail. The types of its arguments and its result are checked when the scenario is built.
///
/// ```
/// # use defeater_behaviours::{Transition, rust};
/// Transition::new("trip").when(rust(["volts", "msg.amps"], |volts: i64, amps: i64| volts * amps > 3_000));
/// ```
#[track_caller]
pub fn rust<Arguments, F: Callable<Arguments, N, Output: Answer>, const N: usize>(
    reads: [&str; N],
    function: F,
) -> Formula {
    let site = Site::caller();
    let body = Box::new(move |values: &[Value]| {
        function.call(values).and_then(Answer::into_value).map_err(|reason| Fault(reason.into()))
    });
    let closure = Arc::new(Closure { takes: F::takes(), gives: F::Output::sort(), body });
    let reads = reads.map(|read| Formula { written: Written::Text(read.into()), site });
    Formula { written: Written::Apply(Operator::Call(closure), reads.into()), site }
}

type Body = dyn Fn(&[Value]) -> Result<Value, Fault> + Send + Sync;

/// A Rust closure, with the sorts of its arguments and its result. It equals only itself.
pub struct Closure {
    pub(crate) takes: Vec<Sort>,
    pub(crate) gives: Sort,
    body: Box<Body>,
}

thread_local! {
    static IN_CLOSURE: Cell<bool> = const { Cell::new(false) };
    static PANICKED_AT: RefCell<String> = const { RefCell::new(String::new()) };
}

impl Closure {
    #[inline]
    pub(crate) fn call(&self, values: &[Value]) -> Result<Value, Fault> {
        static HUSH: Once = Once::new();
        HUSH.call_once(hush_panics_in_closures);

        let outer = IN_CLOSURE.replace(true);
        let mut result = Ok(Value::Unknown);
        let panicked = panic::catch_unwind(AssertUnwindSafe(|| result = (self.body)(values)));
        IN_CLOSURE.set(outer);
        panicked.map_or_else(|payload| Err(explain(&*payload)), |()| result)
    }
}

#[cold]
fn explain(panic: &dyn Any) -> Fault {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Fault(format!("a closure panicked{}: {}", PANICKED_AT.take(), text.unwrap_or("no message")).into())
}

/// A closure's panic is reported as a failed transition. Planning may provoke it thousands of
/// times, which the usual hook would print. Every other panic still goes to that hook.
fn hush_panics_in_closures() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| match panic.location() {
        Some(at) if IN_CLOSURE.get() => PANICKED_AT.set(format!(" at {}:{}", at.file(), at.line())),
        _ => usual(panic),
    }));
}

impl PartialEq for Closure {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Closure {}

impl Hash for Closure {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        std::ptr::hash(self, hasher);
    }
}

impl fmt::Debug for Closure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Closure")
    }
}

/// What a closure can take: `bool`, whole numbers, `f64`, [`Decimal`], `String`, [`Text`], an [`AgentId`],
/// an [`AgentSet`], or your own [`Content`](crate::Content).
pub trait Argument: Sized {
    #[doc(hidden)]
    fn sort() -> Sort;
    #[doc(hidden)]
    fn from_value(value: &Value) -> Option<Self>;
}

/// What a closure can give: what it can take, `&'static str`, `()`, or a `Result` of one.
pub trait Answer {
    #[doc(hidden)]
    fn sort() -> Sort;
    #[doc(hidden)]
    fn into_value(self) -> Result<Value, String>;
}

/// A closure of `N` [`Argument`]s, up to eight.
#[diagnostic::on_unimplemented(
    message = "this closure does not fit its list of reads",
    note = "give it one argument per read, each with its type written out: bool, i64, f64 or String"
)]
pub trait Callable<Arguments, const N: usize>: Send + Sync + 'static {
    /// What it gives.
    type Output;
    #[doc(hidden)]
    fn takes() -> Vec<Sort>;
    #[doc(hidden)]
    fn call(&self, values: &[Value]) -> Result<Self::Output, String>;
}

macro_rules! conversions {
    ($($($ty:ty),+: $sort:expr, $from:expr, $into:expr;)*) => {$($(
        impl Argument for $ty {
            fn sort() -> Sort {
                $sort
            }
            #[inline]
            fn from_value(value: &Value) -> Option<Self> {
                let from: fn(&Value) -> Option<Self> = $from;
                from(value)
            }
        }

        impl Answer for $ty {
            fn sort() -> Sort {
                $sort
            }
            #[inline]
            fn into_value(self) -> Result<Value, String> {
                let into: fn(&Self) -> Option<Value> = $into;
                into(&self).ok_or_else(|| format!("a closure gave {self:?}, which no belief can hold"))
            }
        }
    )+)*};
}

fn decimal(value: &Value) -> Option<Decimal> {
    Decimal::from_billionths(value.billionths()?)
}

fn whole<T: TryFrom<i64>>(value: &Value) -> Option<T> {
    if let Value::Whole(whole) = value { T::try_from(*whole).ok() } else { None }
}

fn to_whole<T: TryInto<i64> + Copy>(whole: &T) -> Option<Value> {
    (*whole).try_into().ok().map(Value::Whole)
}

conversions! {
    bool: Sort::Bool, |value| Some(*value == Value::Bool(true)), |truth| Some((*truth).into());
    i32, i64, u8, u16, u32, u64, usize: Sort::Whole, whole, to_whole;
    Decimal: Sort::Decimal, decimal, |number| Some((*number).into());
    f64: Sort::Decimal, |value| decimal(value).map(Decimal::to_f64), |number| Decimal::from_f64(*number).map(Value::Decimal);
    String, Text: Sort::Text(None),
        |value| if let Value::Text(text) = value { Some(text.as_str().into()) } else { None },
        |text| Some(text.as_str().into());
    AgentId: Sort::Agent(Members::ANYONE), |value| if let Value::Agent(agent) = value { Some(*agent) } else { None }, |agent| Some((*agent).into());
    AgentSet: Sort::Set(Members::ANYONE),
        |value| if let Value::Set(set) = value { Some(AgentSet::clone(set)) } else { None },
        |set| Some(set.clone().into());
}

impl Answer for &'static str {
    fn sort() -> Sort {
        Sort::Text(None)
    }
    fn into_value(self) -> Result<Value, String> {
        Ok(self.into())
    }
}

impl Answer for () {
    fn sort() -> Sort {
        Sort::Nothing
    }
    fn into_value(self) -> Result<Value, String> {
        Ok(Value::Unknown)
    }
}

impl<T: Answer, E: Display> Answer for Result<T, E> {
    fn sort() -> Sort {
        T::sort()
    }
    fn into_value(self) -> Result<Value, String> {
        self.map_err(|error| error.to_string())?.into_value()
    }
}

fn argument<A: Argument>(value: &Value) -> Result<A, String> {
    A::from_value(value).ok_or_else(|| format!("{value} does not fit the closure's {}", std::any::type_name::<A>()))
}

macro_rules! functions {
    ($($count:literal: $($argument:ident $at:literal)*;)*) => {$(
        impl<Z, R, $($argument: Argument),*> Callable<($($argument,)*), $count> for Z
        where
            Z: Fn($($argument),*) -> R + Send + Sync + 'static,
        {
            type Output = R;

            fn takes() -> Vec<Sort> {
                vec![$(<$argument as Argument>::sort()),*]
            }

            fn call(&self, _values: &[Value]) -> Result<R, String> {
                Ok(self($(argument::<$argument>(&_values[$at])?),*))
            }
        }

    )*};
}

functions! {
    0: ;
    1: A 0;
    2: A 0 B 1;
    3: A 0 B 1 C 2;
    4: A 0 B 1 C 2 D 3;
    5: A 0 B 1 C 2 D 3 E 4;
    6: A 0 B 1 C 2 D 3 E 4 F 5;
    7: A 0 B 1 C 2 D 3 E 4 F 5 G 6;
    8: A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7;
}
