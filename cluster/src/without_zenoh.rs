//! What stands in for the wire where it is not built. No [`Address`] can be made then, so none of it is reached.

use crate::{Address, Tls};

pub enum Wire {}
pub enum Outlet {}

impl Wire {
    pub fn listen(_: &Address, _: Option<&Tls>) -> Result<Self, String> {
        Err(String::new())
    }

    pub fn connect(_: &Address, _: Option<&Tls>) -> Result<Self, String> {
        Err(String::new())
    }

    pub fn subscribe(&self, _: String, _: impl Fn(&[u8], Vec<u8>)) -> Result<(), String> {
        match *self {}
    }

    pub fn outlet(&self, _: String) -> Result<Outlet, String> {
        match *self {}
    }
}

impl Outlet {
    pub fn put(&self, _: Vec<u8>, _: &[u8]) {
        match *self {}
    }
}

pub fn issue_certificates(_: Vec<String>) -> Result<[String; 3], String> {
    Err(String::new())
}
