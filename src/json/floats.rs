//! Keeping NaN and the infinities apart from `null`, which serde_json writes for all three.

use serde::ser::{self, Serialize, Serializer};

/// What stands for NaN, infinity and negative infinity.
pub const PLACEHOLDERS: [&str; 3] = ["<NaN>", "<inf>", "<-inf>"];

/// Wraps a value, or a serializer, so that a float that is not finite is written as a string.
pub struct KeepFloats<T>(pub T);

fn placeholder(float: f64) -> Option<&'static str> {
    let [nan, infinity, negative_infinity] = PLACEHOLDERS;
    match float {
        f64::INFINITY => Some(infinity),
        f64::NEG_INFINITY => Some(negative_infinity),
        _ if float.is_nan() => Some(nan),
        _ => None,
    }
}

impl<T: Serialize + ?Sized> Serialize for KeepFloats<&T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(KeepFloats(serializer))
    }
}

type Name = &'static str;

/// Methods that have nothing inside them to wrap.
macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        fn $method(self, $($argument: $type),*) -> Result<S::Ok, S::Error> {
            self.0.$method($($argument),*)
        }
    )*};
}

/// Methods whose last argument is another value.
macro_rules! forward_value {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $($argument: $type,)* value: &T) -> Result<S::Ok, S::Error> {
            self.0.$method($($argument,)* &KeepFloats(value))
        }
    )*};
}

/// Methods that start a collection.
macro_rules! forward_collection {
    ($($method:ident($($argument:ident: $type:ty),*) -> $collection:ident;)*) => {$(
        type $collection = KeepFloats<S::$collection>;

        fn $method(self, $($argument: $type),*) -> Result<Self::$collection, S::Error> {
            self.0.$method($($argument),*).map(KeepFloats)
        }
    )*};
}

impl<S: Serializer> Serializer for KeepFloats<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    fn serialize_f32(self, float: f32) -> Result<S::Ok, S::Error> {
        match placeholder(float.into()) {
            Some(text) => self.0.serialize_str(text),
            None => self.0.serialize_f32(float),
        }
    }

    fn serialize_f64(self, float: f64) -> Result<S::Ok, S::Error> {
        match placeholder(float) {
            Some(text) => self.0.serialize_str(text),
            None => self.0.serialize_f64(float),
        }
    }

    forward! {
        serialize_bool(value: bool);
        serialize_i8(value: i8);
        serialize_i16(value: i16);
        serialize_i32(value: i32);
        serialize_i64(value: i64);
        serialize_i128(value: i128);
        serialize_u8(value: u8);
        serialize_u16(value: u16);
        serialize_u32(value: u32);
        serialize_u64(value: u64);
        serialize_u128(value: u128);
        serialize_char(value: char);
        serialize_str(value: &str);
        serialize_bytes(value: &[u8]);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(name: Name);
        serialize_unit_variant(name: Name, index: u32, variant: Name);
    }

    forward_value! {
        serialize_some();
        serialize_newtype_struct(name: Name);
        serialize_newtype_variant(name: Name, index: u32, variant: Name);
    }

    forward_collection! {
        serialize_seq(length: Option<usize>) -> SerializeSeq;
        serialize_tuple(length: usize) -> SerializeTuple;
        serialize_tuple_struct(name: Name, length: usize) -> SerializeTupleStruct;
        serialize_tuple_variant(name: Name, index: u32, variant: Name, length: usize) -> SerializeTupleVariant;
        serialize_map(length: Option<usize>) -> SerializeMap;
        serialize_struct(name: Name, length: usize) -> SerializeStruct;
        serialize_struct_variant(name: Name, index: u32, variant: Name, length: usize) -> SerializeStructVariant;
    }
}

/// Each collection wraps the values that it is given.
macro_rules! collections {
    ($($collection:ident { $($method:ident($($key:ident)?);)* })*) => {$(
        impl<S: ser::$collection> ser::$collection for KeepFloats<S> {
            type Ok = S::Ok;
            type Error = S::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: Name,)? value: &T) -> Result<(), S::Error> {
                self.0.$method($($key,)? &KeepFloats(value))
            })*

            fn end(self) -> Result<S::Ok, S::Error> {
                self.0.end()
            }
        }
    )*};
}

collections! {
    SerializeSeq { serialize_element(); }
    SerializeTuple { serialize_element(); }
    SerializeTupleStruct { serialize_field(); }
    SerializeTupleVariant { serialize_field(); }
    SerializeMap { serialize_key(); serialize_value(); }
    SerializeStruct { serialize_field(key); }
    SerializeStructVariant { serialize_field(key); }
}
